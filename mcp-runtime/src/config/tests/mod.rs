mod derived;
mod env_file;
mod secret_file;
mod spelling;
mod values;

use super::{Reader, Source};
use crate::mask::Masker;

fn source(values: &[(&str, &str)]) -> Source {
    let owned = |&(key, value): &(&str, &str)| (key.to_owned(), value.to_owned());
    Source::from_values(values.iter().map(owned))
}

fn reader(values: &[(&str, &str)]) -> Reader {
    Reader::new(source(values), Masker::default())
}

fn problems(reader: Reader) -> Vec<String> {
    reader.finish().unwrap_err().problems().to_vec()
}
