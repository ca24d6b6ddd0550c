//! Arguments as a handler's types hold them: with the default of each field that was left out.

use super::forms::{Forms, Matching};
use super::rules::{Budget, Rules};
use crate::json::{Kind, Node, push_key, push_separator};

pub(super) fn with_defaults(arguments: Node<'_>, rules: &Rules) -> String {
    let mut filled = String::new();
    write(
        &mut filled,
        arguments,
        &Forms::of(rules, [Rules::ROOT]),
        rules,
    );
    filled
}

fn write(out: &mut String, value: Node<'_>, declared: &Forms<'_>, rules: &Rules) {
    match value.kind() {
        Kind::Array => {
            out.push('[');
            for (position, element) in value.elements().enumerate() {
                push_separator(out);
                write(out, element, &declared.element(position), rules);
            }
            out.push(']');
        }
        Kind::Object => write_object(out, value, declared, rules),
        _ => out.push_str(value.text()),
    }
}

fn write_object(out: &mut String, object: Node<'_>, declared: &Forms<'_>, rules: &Rules) {
    let mut budget = Budget::for_text(object.text());
    let Ok(forms) = declared.for_object(object, Matching::Exact, &mut budget) else {
        return out.push_str(object.text());
    };
    out.push('{');
    for (key, member) in object.members() {
        push_key(out, key.name());
        write(out, member, &forms.member(key.name()), rules);
    }
    // Of several variants that fit, serde takes the first.
    let variant = forms.iter().next();
    for (name, property) in variant
        .iter()
        .flat_map(|rule| rule.members.properties.iter())
    {
        if let Some(default) = &rules[*property].default
            && object.get(name).is_none()
        {
            push_key(out, name);
            out.push_str(default);
        }
    }
    out.push('}');
}
