//! Finds the parameters of an operation that have the usual names of paging.

use super::shape::{MAX_PROPERTIES, Shape};
use crate::{
    openapi::{
        description::{Files, Operation, Parameter, Place},
        prose::shorten,
        schema::Merged,
    },
    upstream::walk::{
        Size,
        words::{self, Words, is_among},
    },
};

/// The largest page that is asked of an API that states no maximum.
pub(super) const USUAL_LARGEST_PAGE: u64 = 100;
/// The names that were taken for the size when positions had version 1.
const SIZES_IN_VERSION_1: Words = &[
    "perpage",
    "pagesize",
    "limit",
    "pagelimit",
    "maxresults",
    "maxitems",
    "top",
    "size",
    "count",
];

/// The query parameters of an operation.
pub(super) struct Query<'o, 'a> {
    files: &'a Files,
    operation: &'o Operation<'a>,
}

/// One of them, with its schema.
pub(super) struct Candidate<'o, 'a> {
    pub parameter: &'o Parameter<'a>,
    shape: Shape<'a>,
}

impl<'o, 'a> Query<'o, 'a> {
    pub fn new(files: &'a Files, operation: &'o Operation<'a>) -> Self {
        Self { files, operation }
    }

    pub fn all(&self) -> impl Iterator<Item = &'o Parameter<'a>> + use<'o, 'a> {
        let parameters = self.operation.parameters.iter();
        parameters.filter(|parameter| parameter.place == Place::Query)
    }

    pub fn named(&self, name: &str) -> Option<Candidate<'o, 'a>> {
        let parameter = self.all().find(|parameter| parameter.name == name)?;
        Some(self.candidate(parameter))
    }

    /// The first parameter with one of these names that takes a number, or text that could be one.
    pub fn find(&self, words: Words) -> Option<Candidate<'o, 'a>> {
        self.among(words).find(Candidate::is_plain)
    }

    pub fn find_number(&self, words: Words) -> Option<Candidate<'o, 'a>> {
        self.among(words).find(Candidate::is_number)
    }

    /// Whether the operation takes its paging in a header or in its body, where no walk sets it.
    pub fn has_paging_elsewhere(&self) -> bool {
        let body = self.operation.body.as_ref().and_then(|body| body.schema);
        let fields = Merged::of(self.files, body.as_slice()).properties();
        let parameters = self.operation.parameters.iter();
        let parameters =
            parameters.filter(|parameter| !matches!(parameter.place, Place::Query | Place::Path));
        let mut names = parameters
            .map(|parameter| parameter.name.as_str())
            .chain(fields.take(MAX_PROPERTIES).map(|(name, _)| name));
        names.any(|name| words::is_place(name) || is_among(name, words::SIZE_PARAMETERS))
    }

    /// That version did not look into `anyOf`, and did not ask whether `size` is a filter.
    pub fn size_in_version_1(&self) -> Option<Size> {
        let was_number = |candidate: &Candidate<'_, 'a>| {
            let schema = Merged::of(self.files, &[candidate.parameter.schema]);
            schema.is("integer") || schema.is("number")
        };
        Some(self.among(SIZES_IN_VERSION_1).find(was_number)?.size())
    }

    fn among(&self, words: Words) -> impl Iterator<Item = Candidate<'o, 'a>> {
        let named = |word: &&str| {
            self.all()
                .find(|parameter| words::is(&parameter.name, word))
        };
        let parameters = words.iter().filter_map(named);
        parameters.map(|parameter| self.candidate(parameter))
    }

    fn candidate(&self, parameter: &'o Parameter<'a>) -> Candidate<'o, 'a> {
        Candidate {
            parameter,
            shape: Shape::of(self.files, &[parameter.schema]),
        }
    }
}

impl<'a> Candidate<'_, 'a> {
    pub fn name(&self) -> String {
        self.parameter.name.clone()
    }

    pub fn is_number(&self) -> bool {
        self.shape.schema.is("integer") || self.shape.schema.is("number")
    }

    pub fn number(&self, keyword: &'a str) -> Option<u64> {
        let value = self.shape.schema.get(keyword)?;
        let whole = || {
            value
                .as_f64()
                .filter(|number| *number >= 0.0)
                .map(|number| number as u64)
        };
        value
            .as_u64()
            .or_else(whole)
            .or_else(|| value.as_str()?.parse().ok())
    }

    pub fn is_said_to_be_of_a_page(&self) -> bool {
        let text = self
            .parameter
            .description
            .or(self.shape.schema.text("description"));
        text.is_some_and(|text| shorten(text, 2_000).to_lowercase().contains("page"))
    }

    pub fn size(&self) -> Size {
        Size {
            least: self.number("minimum").unwrap_or(1).max(1),
            most: self.number("maximum").unwrap_or(USUAL_LARGEST_PAGE).max(1),
            default: self.number("default").filter(|size| *size > 0),
            ..any_size(self.name())
        }
    }

    fn is_plain(&self) -> bool {
        let schema = &self.shape.schema;
        let is_time = schema
            .text("format")
            .is_some_and(|format| format.starts_with("date"));
        let is_other = ["boolean", "array", "object"]
            .iter()
            .any(|kind| schema.is(kind));
        self.is_number() || !(is_time || is_other || schema.choices().is_some())
    }
}

/// A size of which nothing is known but its name.
pub(super) fn any_size(parameter: String) -> Size {
    Size {
        parameter,
        least: 1,
        most: USUAL_LARGEST_PAGE,
        default: None,
        floor: 1,
        is_argument: false,
    }
}
