//! Reads and checks a folder of skills. It needs no compiler, so tests can run it on real folders.

mod flaw;
mod front_matter;
mod links;
mod node;
mod scalar;
mod yaml;

use std::{fs, path::Path};

use self::flaw::Flaw;

const MAIN_FILE: &str = "SKILL.md";
/// The extension's limits for one skill, past which a host may refuse it.
const MAX_FILES: usize = 512;
const MAX_BYTES: u64 = 16 << 20;

pub(crate) struct Skill {
    pub(crate) name: String,
    pub(crate) description: String,
    /// As JSON.
    pub(crate) front_matter: String,
    /// From the skill's folder, with `/` between the parts.
    pub(crate) files: Vec<String>,
}

/// The good skills at `place`, and what is wrong with the others. Messages call it `path`.
pub(crate) fn read(place: &Path, path: &str) -> (Vec<Skill>, Vec<Flaw>) {
    let (mut skills, mut flaws) = (Vec::new(), Vec::new());
    let fix = format!("give each skill a folder of its own, as in `{path}/my-skill/{MAIN_FILE}`");
    match entries(place, path) {
        Err(flaw) => flaws.push(flaw),
        Ok(names) if names.iter().any(|it| it.eq_ignore_ascii_case(MAIN_FILE)) => {
            let problem = format!("`{path}` is one skill, and not a folder of skills");
            flaws.push(Flaw::new(problem, &fix));
        }
        Ok(names) => {
            let mut listed = Vec::new();
            for name in names.iter().filter(|name| place.join(name).is_dir()) {
                match files_in(&place.join(name), &format!("{path}/{name}")) {
                    Ok(files) => listed.push((name, files)),
                    Err(flaw) => flaws.push(flaw),
                }
            }
            let all_files: Vec<_> = listed
                .iter()
                .flat_map(|(name, files)| files.iter().map(move |file| format!("{name}/{file}")))
                .collect();
            for (name, files) in listed {
                let path = format!("{path}/{name}");
                match skill(&place.join(name), &path, name, files, &all_files) {
                    Ok(skill) => skills.push(skill),
                    Err(found) => flaws.extend(found),
                }
            }
        }
    }
    if skills.is_empty() && flaws.is_empty() {
        flaws.push(Flaw::new(format!("`{path}` holds no skill"), fix));
    }
    (skills, flaws)
}

/// Sorted, and without what systems and editors leave behind.
fn entries(place: &Path, path: &str) -> Result<Vec<String>, Flaw> {
    let unreadable = |error| Flaw::unreadable(path, &error);
    let mut names = Vec::new();
    for entry in fs::read_dir(place).map_err(unreadable)? {
        let name = entry.map_err(unreadable)?.file_name();
        let name = name.into_string().map_err(|name| {
            let problem = format!("the name `{path}/{}` is not UTF-8", name.display());
            Flaw::new(problem, "rename it")
        })?;
        let is_litter = ["Thumbs.db", "desktop.ini", "__pycache__"].contains(&&*name);
        if !is_litter && !name.starts_with('.') && !name.ends_with('~') {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

fn files_in(place: &Path, path: &str) -> Result<Vec<String>, Flaw> {
    let (mut files, mut folders, mut bytes) = (Vec::new(), vec![String::new()], 0);
    while let Some(folder) = folders.pop() {
        for name in entries(&place.join(&folder), &format!("{path}/{folder}"))? {
            let file = format!("{folder}{name}");
            let metadata = fs::metadata(place.join(&file));
            let metadata =
                metadata.map_err(|it| Flaw::unreadable(&format!("{path}/{file}"), &it))?;
            if metadata.is_dir() {
                folders.push(file + "/");
            } else if metadata.is_file() {
                bytes += metadata.len();
                files.push(file);
            }
            if files.len() > MAX_FILES || bytes > MAX_BYTES {
                let mebibytes = MAX_BYTES >> 20;
                let problem = format!(
                    "`{path}` has more than {MAX_FILES} files or {mebibytes} MiB, so hosts may refuse it"
                );
                return Err(Flaw::new(problem, "split the skill, or remove files"));
            }
        }
    }
    files.sort();
    Ok(files)
}

/// `all_files` are those of every skill, to which this one's may link.
fn skill(
    place: &Path,
    path: &str,
    name: &str,
    files: Vec<String>,
    all_files: &[String],
) -> Result<Skill, Vec<Flaw>> {
    if !files.iter().any(|file| file == MAIN_FILE) {
        let fix = match files.iter().find(|it| it.eq_ignore_ascii_case(MAIN_FILE)) {
            Some(file) => format!("rename `{file}` to `{MAIN_FILE}`"),
            None => "add one, or move the folder out of the skills".to_owned(),
        };
        return Err(vec![Flaw::new(
            format!("`{path}` has no `{MAIN_FILE}`"),
            fix,
        )]);
    }
    let (mut front, mut flaws) = (None, Vec::new());
    for file in files.iter().filter(|file| has_links(file)) {
        let shown = format!("{path}/{file}");
        let bytes = fs::read(place.join(file));
        let bytes = bytes.map_err(|error| vec![Flaw::unreadable(&shown, &error)])?;
        let Ok(text) = str::from_utf8(&bytes) else {
            flaws.push(Flaw::new("it is not UTF-8", "save it as UTF-8").at(shown));
            continue;
        };
        let text = text.trim_start_matches('\u{feff}');
        let mut lines: Vec<_> = text.lines().collect();
        let at_line = |(line, flaw): (usize, Flaw)| flaw.at(format_args!("{shown}:{line}"));
        if file == MAIN_FILE {
            match front_matter::read(&lines, name) {
                Ok(read) => {
                    lines[..read.lines].fill("");
                    front = Some(read);
                }
                Err(found) => flaws.push(at_line(found)),
            }
        }
        let broken = links::broken(&lines, name, file, all_files);
        flaws.extend(broken.into_iter().map(at_line));
    }
    let front = front.filter(|_| flaws.is_empty()).ok_or(flaws)?;
    Ok(Skill {
        name: name.to_owned(),
        description: front.description,
        front_matter: front.json,
        files,
    })
}

/// `assets` is where a skill keeps templates, whose links are not its own.
fn has_links(file: &str) -> bool {
    let extension = Path::new(file).extension();
    extension.is_some_and(|it| it.eq_ignore_ascii_case("md")) && !file.starts_with("assets/")
}
