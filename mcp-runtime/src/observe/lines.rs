//! Writing lines so that one which was cut short, by a full disk or a crash, never joins the next.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

/// What is known of the end of an output.
#[derive(Default)]
pub(super) struct LineWriter {
    is_mid_line: bool,
    /// The length of the file that was last inspected, with what this writer has added since.
    length: u64,
}

impl LineWriter {
    /// Looks at the last byte of a file that was just opened, if its length shows that another process
    /// has written it. For a pipe, or a file that may not be read, this writer's own writes have to do.
    pub fn inspect(&mut self, file: &File, path: &Path) {
        let Some(metadata) = file.metadata().ok().filter(|metadata| metadata.is_file()) else {
            return;
        };
        if metadata.len() == 0 {
            self.is_mid_line = false;
        } else if metadata.len() != self.length
            && let Ok(byte) = last_byte(path)
        {
            self.is_mid_line = byte != b'\n';
        }
        self.length = metadata.len();
    }

    /// Ends the line that was cut short, if there is one.
    pub fn end_line(&mut self, output: &mut impl Write) -> io::Result<()> {
        if self.is_mid_line {
            output.write_all(b"\n")?;
            self.is_mid_line = false;
            self.length += 1;
        }
        Ok(())
    }

    /// Empties `lines`. After a failure it leaves those that were not written whole.
    pub fn write(&mut self, output: &mut impl Write, lines: &mut Vec<u8>) -> io::Result<()> {
        self.end_line(output)?;
        let mut written = 0;
        while written < lines.len() {
            let error = match output.write(&lines[written..]) {
                Ok(0) => io::ErrorKind::WriteZero.into(),
                Ok(count) => {
                    written += count;
                    self.length += count as u64;
                    continue;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => error,
            };
            self.is_mid_line = written > 0 && lines[written - 1] != b'\n';
            // A line that lacks only its line feed gets that later, and must not be written twice.
            let whole = memchr::memrchr(b'\n', &lines[..=written]).map_or(0, |end| end + 1);
            lines.drain(..whole);
            return Err(error);
        }
        lines.clear();
        Ok(())
    }
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::End(-1))?;
    let mut byte = [0];
    file.read_exact(&mut byte)?;
    Ok(byte[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wherever_the_disk_fills_each_line_is_written_whole_and_once() {
        let all = "<one>\n<two>\n<three>\n";
        for room in 0..all.len() {
            let mut writer = LineWriter::default();
            let mut lines = all.as_bytes().to_vec();
            let mut disk = vec![0; room];
            writer.write(&mut &mut disk[..], &mut lines).unwrap_err();
            writer.write(&mut disk, &mut lines).unwrap();

            let text = String::from_utf8(disk).unwrap();
            let (whole, cut): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.ends_with('>'));
            assert_eq!(whole, ["<one>", "<two>", "<three>"], "{text:?}");
            assert!(cut.len() <= 1 && !cut.contains(&""), "{text:?}");
        }
    }

    #[test]
    fn a_line_that_another_process_left_unfinished_between_two_writes_is_ended() {
        let mut other = tempfile::Builder::new().append(true).tempfile().unwrap();
        let path = other.path().to_owned();
        let mut writer = LineWriter::default();
        let mut append = |line: &str| {
            let mut file = File::options().append(true).open(&path).unwrap();
            writer.inspect(&file, &path);
            writer.write(&mut file, &mut line.into()).unwrap();
        };
        append("one\n");
        append("two\n");
        other.write_all(b"cu").unwrap();
        append("three\n");
        other.write_all(b"whole\n").unwrap();
        append("four\n");

        let text = std::fs::read_to_string(&path).unwrap();
        assert_eq!(text, "one\ntwo\ncu\nthree\nwhole\nfour\n");
    }
}
