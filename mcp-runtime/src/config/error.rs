use std::{error::Error, fmt};

/// Why a server could not start: every problem that was found, with secrets masked.
#[derive(Clone)]
pub struct StartError {
    problems: Vec<String>,
    /// These often explain a problem: a key is missing because the env file was skipped.
    warnings: Vec<String>,
}

impl StartError {
    /// The message must already be masked.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::listing(vec![message.into()], Vec::new())
    }

    pub(crate) fn listing(problems: Vec<String>, warnings: Vec<String>) -> Self {
        Self { problems, warnings }
    }

    pub(crate) fn problems(&self) -> &[String] {
        &self.problems
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Display for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = self.problems() {
            f.write_str(only)?;
        } else {
            write!(f, "{} problems:", self.problems.len())?;
            for problem in &self.problems {
                write!(f, "\n  - {problem}")?;
            }
        }
        for warning in self.warnings() {
            write!(f, "\nwarning: {warning}")?;
        }
        Ok(())
    }
}

// A `main` that returns this error prints its `Debug` form to the operator.
impl fmt::Debug for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for StartError {}
