//! One pass over the arguments, which writes them out again with their repairs.

use super::Repair;
use super::reading::{Presence, Reading};
use super::state::{Alias, Place, Rewriter, Rewritten, Stray, Wrapping};
use crate::json::{Kind, Node, push_key, push_separator, push_string};
use crate::schema::Problem;
use crate::schema::depth::{self, MAX_DEPTH};
use crate::schema::explain::KEPT_PROBLEMS;
use crate::schema::forms::{Forms, Matching};
use crate::schema::rules::{Budget, Rules};

/// Each costs the [`Decoder`](super::Decoder) a question.
const MAX_STRAYS: usize = 16;
const MAX_MISFIT_FORMS: usize = 16;

/// It fails only for text that is no JSON, nests too deeply or takes too much work.
pub(super) fn rewrite(
    json: &str,
    repair: &Repair<'_>,
    aliases: &[Alias],
    wrapping: Wrapping,
) -> Result<Rewritten, Problem> {
    let json = match json.trim() {
        "" | "null" | "\"\"" => "{}",
        json => json,
    };
    let mut rewriter = Rewriter {
        rules: repair.rules,
        leniency: repair.leniency,
        aliases,
        wrapping,
        budget: Budget::for_text(json),
        out: Rewritten::default(),
    };
    let declared = Forms::of(repair.rules, [Rules::ROOT]);
    rewriter.value(
        depth::parse(json, MAX_DEPTH)?.root(),
        &declared,
        &Place::Root,
    )?;
    Ok(rewriter.out)
}

impl<'a> Rewriter<'a> {
    pub fn doubt(&mut self, place: &Place<'_>, readings: impl FnOnce() -> String) {
        if self.out.doubts.len() < KEPT_PROBLEMS {
            self.out.doubts.push(Problem::new(place.path(), readings()));
        }
    }

    fn value(
        &mut self,
        value: Node<'_>,
        declared: &Forms<'a>,
        place: &Place<'_>,
    ) -> Result<(), Problem> {
        if declared.ids().is_empty() {
            self.copy(value);
            return Ok(());
        }
        match self.reading(value, declared, place, 0)? {
            Reading::AsSent if value.kind() == Kind::Object => {
                self.object(value, declared, place)?
            }
            Reading::AsSent if value.kind() == Kind::Array => self.list(value, declared, place)?,
            Reading::AsSent => self.copy(value),
            Reading::Json(json) => {
                let document = depth::parse(&json, MAX_DEPTH)?;
                self.value(document.root(), declared, place)?;
            }
            Reading::Text(text) => push_string(&mut self.out.text, &text),
            Reading::OnlyElement => {
                self.out.wrapped += 1;
                self.out.text.push('[');
                self.value(
                    value,
                    &declared.element(0),
                    &Place::Element(place, 0, false),
                )?;
                self.out.text.push(']');
            }
            Reading::Doubtful(readings) => {
                self.doubt(place, || readings.to_string());
                self.misfit(value, declared);
            }
            Reading::None => self.misfit(value, declared),
        }
        Ok(())
    }

    /// Writes a value that needs no repair. Of a repeated key only the last stays.
    fn copy(&mut self, value: Node<'_>) {
        match value.kind() {
            Kind::Array => {
                self.out.text.push('[');
                for element in value.elements() {
                    push_separator(&mut self.out.text);
                    self.copy(element);
                }
                self.out.text.push(']');
            }
            Kind::Object => {
                self.out.text.push('{');
                for (key, member) in value.members() {
                    push_key(&mut self.out.text, key.name());
                    self.copy(member);
                }
                self.out.text.push('}');
            }
            _ => self.out.text.push_str(value.text()),
        }
    }

    fn misfit(&mut self, value: Node<'_>, declared: &Forms<'a>) {
        let start = self.out.text.len();
        self.copy(value);
        // serde reads these in ways that no author chose: a struct from a list, and the like.
        let is_plain = !matches!(value.kind(), Kind::Null | Kind::Array | Kind::Object);
        let is_struct = declared
            .iter()
            .any(|rule| !rule.members.properties.is_empty());
        if self.leniency.decode.is_none() || value.kind() == Kind::Null || (is_struct && !is_plain)
        {
            return;
        }
        let firsts = &mut self.out.first_misfits;
        let mut is_known = firsts.iter().any(|(ids, _)| ids == declared.ids());
        if !is_known && firsts.len() < MAX_MISFIT_FORMS {
            firsts.push((declared.ids().to_vec(), start..self.out.text.len()));
            is_known = true;
        }
        self.out.misfits.extend(is_known.then_some(start));
    }

    fn list(
        &mut self,
        list: Node<'_>,
        declared: &Forms<'a>,
        place: &Place<'_>,
    ) -> Result<(), Problem> {
        let is_flat =
            list.elements().nth(1).is_some() && list.elements().all(|it| it.kind() != Kind::Array);
        let (positions, mut of_element) = (declared.positions(), declared.element(0));
        self.out.text.push('[');
        for (position, element) in list.elements().enumerate() {
            if (1..=positions).contains(&position) {
                of_element = declared.element(position);
            }
            push_separator(&mut self.out.text);
            let place = Place::Element(place, position, is_flat && positions == 0);
            self.value(element, &of_element, &place)?;
        }
        self.out.text.push(']');
        Ok(())
    }

    fn object(
        &mut self,
        object: Node<'_>,
        declared: &Forms<'a>,
        place: &Place<'_>,
    ) -> Result<(), Problem> {
        let declared = declared.for_object(object, Matching::Loose, &mut self.budget)?;
        let mut renamed = self
            .renamed(object, &declared, place)?
            .into_iter()
            .peekable();
        self.out.text.push('{');
        for (key, member) in object.members() {
            let new_name = renamed.next_if(|(renamed, _)| renamed.index() == key.index());
            let name = new_name.map_or(key.name(), |(_, name)| name);
            if !self.is_ignored(name, &declared, place) {
                self.member(name, member, &declared, &Place::Member(place, name))?;
            }
        }
        self.out.text.push('}');
        Ok(())
    }

    fn member(
        &mut self,
        name: &str,
        member: Node<'_>,
        object: &Forms<'a>,
        place: &Place<'_>,
    ) -> Result<(), Problem> {
        self.budget.spend(object.ids().len())?;
        let (declared, is_declared) = (object.member(name), object.declare_key(name));
        let presence = match is_declared && !object.require(name) {
            true => self.presence(member, &declared)?,
            false => Presence::Present,
        };
        let is_literal = |name: &String| place.argument() == Some(name);
        if matches!(presence, Presence::Absent) && !self.leniency.literal.iter().any(is_literal) {
            return Ok(());
        }
        let start = self.out.text.len();
        push_key(&mut self.out.text, name);
        let value_start = self.out.text.len();
        if let Presence::Doubtful(readings) = presence {
            self.doubt(place, || readings.into());
            self.copy(member);
        } else {
            self.value(member, &declared, place)?;
        }
        let strays = &mut self.out.strays;
        if !is_declared
            && declared.ids().is_empty()
            && self.leniency.decode.is_some()
            && strays.len() < MAX_STRAYS
            && !strays
                .iter()
                .any(|it| it.key == name && it.object == object.ids())
        {
            strays.push(Stray {
                object: object.ids().to_vec(),
                key: name.to_owned(),
                member: start..self.out.text.len(),
                value_start,
            });
        }
        Ok(())
    }
}
