//! Finds the Markdown links that lead to no file of their skill, or of one beside it.

use super::Flaw;

/// Each with the number of its line. `file` has the `lines`, and its path starts at its `skill`.
/// `files` are those of all the skills, and each path starts with the name of one.
pub(super) fn broken(
    lines: &[&str],
    skill: &str,
    file: &str,
    files: &[String],
) -> Vec<(usize, Flaw)> {
    let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
    let folder = format!("{skill}/{folder}");
    // A URI of any other skill may be another server's.
    let is_ours = |path: &&str| {
        let skill = path.split('/').next();
        files.iter().any(|file| file.split('/').next() == skill)
    };
    let mut flaws = Vec::new();
    for (index, line) in prose(lines).iter().enumerate() {
        for target in targets(line) {
            // Agent Skills counts from the skill's folder, and Markdown from the file's.
            let (path, starts) = match target.strip_prefix("skill://").filter(is_ours) {
                Some(path) => (path, ["", ""]),
                None => (target, [&folder, skill]),
            };
            let path = path.split(['#', '?']).next().unwrap_or_default();
            if path.is_empty() || path.contains(':') || path.starts_with("//") {
                continue;
            }
            let places = starts.map(|start| resolved(start, &decoded(path)));
            let places: Vec<_> = places.into_iter().flatten().collect();
            let leads_to = |place: &String, file: &String| {
                file == place || file.starts_with(&format!("{place}/"))
            };
            if places
                .iter()
                .any(|place| files.iter().any(|file| leads_to(place, file)))
            {
                continue;
            }
            let is_near = |file: &&String| {
                (places.iter()).any(|it| it.replace('\\', "/").eq_ignore_ascii_case(file))
            };
            let fix = match files.iter().find(is_near) {
                Some(file) => match file.strip_prefix(&format!("{skill}/")) {
                    Some(own) => format!("the file is spelled `{own}`"),
                    None => format!("the file is spelled `../{file}`"),
                },
                None => "add the file to the skill's folder, or correct the link".to_owned(),
            };
            let problem = format!("the link to `{target}` leads to no file of these skills");
            flaws.push((index + 1, Flaw::new(problem, fix)));
        }
    }
    flaws
}

/// The lines, with code and comments taken out.
fn prose(lines: &[&str]) -> Vec<String> {
    let (mut fence, mut is_in_comment) = (None::<&str>, false);
    let (mut is_in_list, mut may_start_code) = (false, true);
    let mut read = |line| {
        let text = str::trim_start_matches(line, [' ', '\t', '>']);
        if let Some(marks) = fence {
            let is_end =
                text.starts_with(marks) && text.trim_start_matches(['`', '~']).trim().is_empty();
            fence = fence.filter(|_| !is_end);
            return String::new();
        }
        let is_indented = line.starts_with("    ") || line.starts_with('\t');
        if text.is_empty() || (is_indented && may_start_code && !is_in_list) {
            may_start_code = true;
            return String::new();
        }
        let item = item_text(text);
        is_in_list =
            item.is_some() || (is_in_list && (line.starts_with([' ', '\t']) || !may_start_code));
        may_start_code = text.starts_with('#');
        let text = item.unwrap_or(text);
        let (marks, rest) = text.split_at(text.len() - text.trim_start_matches(['`', '~']).len());
        if marks.len() >= 3 && !rest.contains('`') && !is_in_comment {
            fence = Some(marks);
            return String::new();
        }
        without_spans(text, &mut is_in_comment)
    };
    lines.iter().map(|line| read(*line)).collect()
}

/// What follows the marker, if the line is an item of a list.
fn item_text(line: &str) -> Option<&str> {
    let (marker, text) = line.split_once([' ', '\t'])?;
    let is_number = (marker.strip_suffix(['.', ')'])).is_some_and(|it| it.parse::<u32>().is_ok());
    (is_number || ["-", "*", "+"].contains(&marker)).then(|| text.trim_start())
}

/// A line without its comments, its code spans and its escaped brackets.
fn without_spans(mut rest: &str, is_in_comment: &mut bool) -> String {
    let mut kept = String::new();
    while let Some(first) = rest.chars().next() {
        if *is_in_comment || rest.starts_with("<!--") {
            let after = rest.split_once("-->").map(|(_, after)| after);
            (*is_in_comment, rest) = (after.is_none(), after.unwrap_or_default());
        } else if first == '`' {
            let (marks, after) = rest.split_at(rest.len() - rest.trim_start_matches('`').len());
            rest = after.split_once(marks).map_or(after, |(_, after)| after);
        } else if rest.starts_with("\\[") || rest.starts_with("\\]") {
            rest = &rest[2..];
        } else {
            kept.push(first);
            rest = &rest[first.len_utf8()..];
        }
    }
    kept
}

/// Of `[text](target)`, `![text](target)` and `[label]: target`.
fn targets(line: &str) -> Vec<&str> {
    let definition = line.strip_prefix('[').and_then(|it| it.split_once("]:"));
    let definition =
        definition.filter(|(label, _)| !label.contains(']') && !label.starts_with('^'));
    let defined = definition.and_then(|(_, rest)| {
        let (target, after) = destination(rest)?;
        (after.is_empty() || after.starts_with(['"', '\'', '('])).then_some(target)
    });
    let after_bracket = line.split_once('[').map_or("", |(_, after)| after);
    let inline = after_bracket.split("](").skip(1).filter_map(|rest| {
        let (target, after) = destination(rest)?;
        after.starts_with([')', '"', '\'', '(']).then_some(target)
    });
    defined.into_iter().chain(inline).collect()
}

/// The target that `text` starts with, and what follows it.
fn destination(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let mut depth = 0;
    let is_end = |character: char| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth < 0 || character.is_whitespace()
    };
    let (target, after) = match text.strip_prefix('<') {
        Some(inside) => inside.split_once('>')?,
        None => text.split_at(text.find(is_end).unwrap_or(text.len())),
    };
    Some((target, after.trim_start()))
}

fn decoded(path: &str) -> String {
    let mut parts = path.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part
            .get(..2)
            .and_then(|code| u8::from_str_radix(code, 16).ok())
        {
            Some(byte) => bytes.extend([byte].into_iter().chain(part.bytes().skip(2))),
            None => bytes.extend(format!("%{part}").bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// `None` if the path leaves the folder of skills.
fn resolved(start: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
