//! The forms that a value can take: one for each variant and type, with no union inside.

use serde_json::Value;

use super::{
    Merged,
    full::as_text,
    size::{json_bytes, may_fit},
};

/// A union of constants becomes one `enum`, so it may be longer than other unions.
const MAX_VARIANTS: usize = 256;
/// No longer `enum` fits any outline, so none is read to its end.
const MAX_CHOICES: usize = 1_250;

pub(super) struct Form<'a> {
    pub schema: Merged<'a>,
    pub kind: Option<&'static str>,
    /// Each `enum` of it, with whether that is one of strings. There is none if any value of the
    /// kind will do.
    choices: Vec<(&'a [Value], bool)>,
}

impl Form<'_> {
    /// The only values that it allows, if it has such a list and that fits in `room` bytes.
    pub fn choices_within(&self, room: usize) -> Option<Value> {
        let stated = self.choices.iter().flat_map(|(stated, _)| *stated);
        if self.choices.is_empty() || !may_fit(stated, room) {
            return None;
        }
        let choices = self.choices.iter().flat_map(|&(stated, is_text)| {
            let choices = stated.iter().filter(|choice| !choice.is_null());
            choices.map(move |choice| match is_text {
                true => as_text(choice),
                false => choice.clone(),
            })
        });
        Some(choices.collect()).filter(|choices| json_bytes(choices) <= room)
    }
}

/// Adds the forms of `schema` other than `null`. `None` means that `fuel` ran out.
pub(super) fn gather_forms<'a>(
    schema: &Merged<'a>,
    forms: &mut Vec<Form<'a>>,
    is_nullable: &mut bool,
    fuel: &mut usize,
) -> Option<()> {
    *fuel = fuel.checked_sub(1)?;
    *is_nullable |= schema.is_nullable();
    let variants = schema.variants(MAX_VARIANTS)?;
    // Variants that only say which fields go together would repeat the object for each of them.
    let own = schema.all("properties").count();
    let adds_nothing = |it: &Merged<'_>| own > 0 && it.all("properties").count() == own;
    if variants.iter().all(adds_nothing) {
        add_types(schema, forms);
        return Some(());
    }
    for variant in &variants {
        if variant.choices().is_some() {
            *is_nullable |= variant.is_nullable();
            add_types(variant, forms);
        } else {
            gather_forms(variant, forms, is_nullable, fuel)?;
        }
    }
    Some(())
}

fn add_types<'a>(schema: &Merged<'a>, forms: &mut Vec<Form<'a>>) {
    let stated = schema.choices().unwrap_or_default();
    let mut kinds: Vec<_> = schema.types().into_iter().map(Some).collect();
    let is_only_null = schema.is_nullable() && !schema.is_set("nullable");
    if kinds.is_empty() && !is_only_null {
        let is_text =
            (1..=MAX_CHOICES).contains(&stated.len()) && stated.iter().all(Value::is_string);
        kinds.push(is_text.then_some("string"));
    }
    let is_text = kinds == [Some("string")];
    let has_choices = stated.len() > MAX_CHOICES || !stated.iter().all(Value::is_null);
    let choices = has_choices.then_some((stated, is_text));
    for kind in kinds {
        let is_alike = |it: &&mut Form<'_>| it.kind == kind && !it.choices.is_empty();
        match forms.iter_mut().find(is_alike) {
            Some(form) if !stated.is_empty() => form.choices.extend(choices),
            _ => forms.push(Form {
                schema: schema.clone(),
                kind,
                choices: Vec::from_iter(choices),
            }),
        }
    }
}
