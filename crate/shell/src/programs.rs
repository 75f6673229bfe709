//! What is known about programs by their names.

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];

/// `node` for `/usr/bin/node` and for `C:\bin\node.exe`.
pub fn program_name(word: &str) -> &str {
    word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe")
}

pub fn is_shell(word: &str) -> bool {
    SHELLS.contains(&program_name(word))
}

/// Whether the word that follows `before` is the script of a shell's `-c`.
pub(crate) fn expects_script(before: &[&str]) -> bool {
    let mut words = before.iter().rev();
    let is_c_flag = |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
    words.next().is_some_and(is_c_flag) && words.find(|word| !word.starts_with('-')).is_some_and(|word| is_shell(word))
}
