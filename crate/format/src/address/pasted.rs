//! Takes an address out of the quotes, the sentence or the command that it was copied with.

const MAX_BYTES: usize = 8 * 1024;
const NAMES_A_LISTED_PLUGIN: &str = "is missing: that line names a plugin of a marketplace. Paste the line that adds the marketplace, such as `/plugin marketplace add owner/repository`";
/// The words after which a command gives its address.
const VERBS: [&str; 3] = ["clone", "add", "install"];
const REF_OPTIONS: [&str; 3] = ["-b", "--branch", "--ref"];
const OTHER_OPTIONS_WITH_VALUE: [&str; 14] = [
    "--agent",
    "--config",
    "--depth",
    "--filter",
    "--jobs",
    "--origin",
    "--scope",
    "--skill",
    "--sparse-path",
    "-a",
    "-s",
    "-c",
    "-j",
    "-o",
];

/// `text` without the quotes, brackets or Markdown link around it, and without the punctuation that follows it.
pub fn unwrapped(text: &str) -> &str {
    let text = text.rsplit_once("](").map_or(text, |(_, target)| target);
    text.trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}\u{200b}\"'`<(“‘".contains(c))
        .trim_end_matches(|c: char| c.is_whitespace() || "\u{200b}\"'`>)”’.,;".contains(c))
}

/// The address, and the ref that a command's option gives.
pub fn address_in(text: &str) -> Result<(String, Option<String>), &'static str> {
    if text.len() > MAX_BYTES {
        return Err("is longer than 8 KiB");
    }
    let mut is_command = false;
    let lines = text.replace("\r\n", "\n").replace("\\\n", " ").replace("&&", "\n").replace("; ", "\n");
    // A README gives the line that adds the marketplace together with the one that installs from it.
    for line in lines.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let mut words = line.split_whitespace().map(unwrapped);
        if words.by_ref().take_while(|word| !word.contains("://")).any(|word| VERBS.contains(&word)) {
            is_command = true;
            if let Some(found) = in_arguments(words) {
                return Ok(found);
            }
        }
    }
    if is_command && text.contains("plugin") {
        Err(NAMES_A_LISTED_PLUGIN)
    } else {
        Ok((unwrapped(text).to_owned(), None))
    }
}

fn in_arguments<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<(String, Option<String>)> {
    let (mut address, mut git_ref) = (None, None);
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((option, value)) if REF_OPTIONS.contains(&option) => git_ref = Some(unwrapped(value)),
            _ if REF_OPTIONS.contains(&word) => git_ref = words.next(),
            _ if OTHER_OPTIONS_WITH_VALUE.contains(&word) => drop(words.next()),
            _ if !word.starts_with('-') => address = address.or(Some(word)),
            _ => {}
        }
    }
    // `name@marketplace` names a listed plugin, even where the marketplace is written as `owner/repository`.
    let is_address =
        |text: &&str| text.contains(':') || text.split('@').next().is_some_and(|start| start.contains('/'));
    Some((address.filter(is_address)?.to_owned(), git_ref.map(str::to_owned)))
}
