//! A `{slot}` in a path.

pub(in crate::openapi) struct Slot<'a> {
    /// The name of its parameter.
    pub name: &'a str,
    /// The segments that it stands for, in which `*` is any one and `**` is any number. Without a
    /// pattern, a slot is one segment.
    pub pattern: Option<&'a str>,
}

impl<'a> Slot<'a> {
    /// Reads the text between the braces. Google writes `name=projects/*` or `+name` for a value
    /// that has slashes, and Amazon writes `name+`.
    pub fn parse(text: &'a str) -> Self {
        let (name, pattern) = match text.split_once('=') {
            Some((name, pattern)) => (name, Some(pattern)),
            None if text.starts_with('+') || text.ends_with('+') => {
                (text.trim_matches('+'), Some("**"))
            }
            None => (text, None),
        };
        Self { name, pattern }
    }

    /// Whether `value`, with its slashes, has the form of the pattern.
    pub fn admits(&self, value: &str) -> bool {
        let Some(pattern) = self.pattern else {
            return true;
        };
        let wanted: Vec<_> = pattern.split('/').collect();
        let given: Vec<_> = value.split('/').collect();
        let fits = |(wanted, given): (&&str, &&str)| match *wanted {
            "*" | "**" => !given.is_empty(),
            literal => literal == *given,
        };
        let Some(many) = wanted.iter().position(|segment| *segment == "**") else {
            return wanted.len() == given.len() && wanted.iter().zip(&given).all(fits);
        };
        let mut before = wanted[..many].iter().zip(&given);
        let mut after = wanted[many + 1..].iter().rev().zip(given.iter().rev());
        given.len() >= wanted.len() && before.all(fits) && after.all(fits)
    }
}
