//! Finds the repository, the ref and the folder in the address of a Git host's web page.

use url::Url;

use super::{GitAddress, percent_decode};

/// On these hosts a repository is always `owner/name`, so whatever follows is one of its pages.
const HOSTS_WITHOUT_GROUPS: [&str; 4] = ["github.com", "www.github.com", "bitbucket.org", "codeberg.org"];
/// Some hosts show files and folders under the same kind of address. These are the files that people link to.
const LINKED_FILES: [&str; 6] =
    ["README.md", "SKILL.md", "gemini-extension.json", "manifest.json", "marketplace.json", "plugin.json"];

pub fn read(url: &Url) -> GitAddress {
    let parts: Vec<&str> = url.path().split('/').filter(|part| !part.is_empty()).collect();
    let query = |key: &str| url.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned());
    let mut address = GitAddress {
        repository: url.clone(),
        tree_path: None,
        r#ref: None,
        folder: None,
        literal: None,
        is_guessed: false,
    };
    let host = url.host_str().unwrap_or_default();
    let repository = match &parts[..] {
        // Azure DevOps marks a branch with `GB`, a tag with `GT` and a commit with `GC`.
        _ if parts.contains(&"_git") => {
            let index = parts.iter().take_while(|part| **part != "_git").count();
            address.r#ref = query("version").and_then(|version| Some(version.get(2..)?.to_owned()));
            address.folder = query("path").and_then(|path| package_folder(&path.split('/').collect::<Vec<_>>()));
            let (repository, page) = parts.split_at(parts.len().min(index + 2));
            if let ["commit", id, ..] = page {
                address.r#ref = Some((*id).to_owned());
            }
            repository.join("/")
        }
        // Bitbucket Data Center.
        [
            "projects",
            project,
            "repos",
            name,
            page @ ("browse" | "commits" | "branches" | "pull-requests"),
            rest @ ..,
        ] => {
            address.r#ref = query("at");
            match (*page, rest) {
                ("browse", folder) => address.folder = package_folder(folder).map(|folder| percent_decode(&folder)),
                ("commits", [id, ..]) => address.r#ref = Some((*id).to_owned()),
                _ => {}
            }
            format!("scm/{project}/{name}.git")
        }
        [owner, name, rest @ .., _file] if host == "raw.githubusercontent.com" => {
            let _ = address.repository.set_host(Some("github.com"));
            address.tree_path = package_folder(without_ref_kind(rest)).map(|path| percent_decode(&path));
            format!("{owner}/{name}")
        }
        _ => {
            let (repository, page) = parts.split_at(page_start(host, &parts));
            if page.first() == Some(&"src") && !HOSTS_WITHOUT_GROUPS.contains(&host) {
                address.literal = url.join(url.path().trim_end_matches('/')).ok();
            }
            read_page(page.strip_prefix(&["-"]).unwrap_or(page), &mut address);
            // On a web page, a fragment such as `#readme` is an anchor and not a ref.
            if page.is_empty() && query("tab").is_none() {
                address.r#ref = url.fragment().filter(|name| !matches!(*name, "" | "readme")).map(percent_decode);
            }
            repository.join("/")
        }
    };
    address.repository.set_path(&repository);
    address.repository.set_query(None);
    address.repository.set_fragment(None);
    address
}

/// How many parts of the path name the repository.
fn page_start(host: &str, parts: &[&str]) -> usize {
    let is_page = match parts {
        [_, _, _, ..] if HOSTS_WITHOUT_GROUPS.contains(&host) => true,
        [_, _, "tree" | "blob" | "commit", _, ..] | [_, _, "releases", "tag", _, ..] => true,
        [_, _, "issues" | "pull" | "pulls", number, ..] => number.bytes().all(|byte| byte.is_ascii_digit()),
        [_, _, "commits" | "raw" | "blame", "branch" | "tag" | "commit", _, ..] => true,
        // In GitLab, `src` may be a group.
        [_, _, "src", .., last] => !host.contains("gitlab") && !last.ends_with(".git") && !parts.contains(&"-"),
        _ => false,
    };
    // GitLab puts `/-/` before every page.
    if is_page { 2 } else { (2..parts.len()).find(|index| parts[*index] == "-").unwrap_or(parts.len()) }
}

fn read_page(page: &[&str], address: &mut GitAddress) {
    let tree_path = match page {
        ["blob", path @ ..] if path.len() > 1 && path.ends_with(&["marketplace.json"]) => path,
        // These pages show a file, so use the folder that contains it.
        ["raw" | "blame", "branch" | "tag" | "commit", path @ .., _file] => path,
        ["blob" | "raw" | "blame" | "edit", path @ .., _file] if !path.is_empty() => path,
        ["src" | "commits", "branch" | "tag" | "commit", path @ ..] => path,
        ["tree" | "blob" | "commit" | "commits" | "src", path @ ..] => path,
        ["releases", "tag", name @ ..] | ["tags" | "branch", name @ ..] if !name.is_empty() => {
            address.r#ref = Some(percent_decode(&name.join("/")));
            return;
        }
        ["archive", name @ ..] if !name.is_empty() => {
            let name = percent_decode(&without_ref_kind(name).join("/"));
            address.r#ref = Some(name.trim_end_matches(".zip").trim_end_matches(".tar.gz").to_owned());
            return;
        }
        _ => return,
    };
    address.tree_path = package_folder(tree_path).map(|path| percent_decode(&path));
}

fn without_ref_kind<'a>(path: &'a [&'a str]) -> &'a [&'a str] {
    match path {
        ["refs", "heads" | "tags", rest @ ..] => rest,
        _ => path,
    }
}

/// A link to a manifest, or to its folder, refers to the package that contains it.
fn package_folder(path: &[&str]) -> Option<String> {
    let mut path: Vec<_> = path.iter().copied().filter(|part| !part.is_empty()).collect();
    let is_catalogue = path.pop_if(|file| LINKED_FILES.contains(file)) == Some("marketplace.json");
    path.pop_if(|folder| folder.starts_with('.') && folder.ends_with("-plugin"));
    let path = path.strip_suffix(&[".agents", "plugins"]).filter(|_| is_catalogue).unwrap_or(&path);
    Some(path.join("/")).filter(|path| !path.is_empty())
}
