//! Compares the paths that a trace names, without touching the disk.

use super::patterns::fits_any;

/// As [`fits_any`], where `*/name` also fits a bare `name`, and `folder/*` the folder itself.
pub fn is_among(patterns: &[impl AsRef<str>], path: &str) -> bool {
    let path = tidy(path);
    fits_any(patterns, &path)
        || fits_any(patterns, &format!("./{path}"))
        || fits_any(patterns, &format!("{path}/"))
}

/// Removes `.` and `..` from a path, and writes `$HOME` as `~`.
pub fn tidy(path: &str) -> String {
    let path = path.replace("${HOME}", "~").replace("$HOME", "~");
    let is_absolute = path.starts_with('/');
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        match (part, parts.last()) {
            ("..", Some(last)) if !["..", "~"].contains(last) => drop(parts.pop()),
            ("..", None) if is_absolute => {}
            _ => parts.push(part),
        }
    }
    format!("{}{}", if is_absolute { "/" } else { "" }, parts.join("/"))
}

/// Joins a relative path to the working folder, if that is known.
pub fn resolved(path: &str, folder: Option<&str>) -> String {
    match folder {
        Some(folder) if !path.starts_with(['/', '~', '$', '(']) => tidy(&format!("{folder}/{path}")),
        _ => tidy(path),
    }
}

pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Rewrites `/home/ana/x` as `~/x`.
pub fn from_home(path: &str) -> String {
    let in_users = ["/home/", "/Users/"].iter().find_map(|users| path.strip_prefix(users));
    match in_users {
        Some(rest) => format!("~{}", rest.find('/').map_or("", |at| &rest[at..])),
        None if is_within(path, "/root") => path.replacen("/root", "~", 1),
        None => path.to_owned(),
    }
}

/// Whether a path is outside the working folder. If that folder is unknown, only system folders, the top
/// level of a home folder and parent folders count as outside.
pub fn is_outside(path: &str, folder: Option<&str>) -> bool {
    const SYSTEM: [&str; 11] =
        ["/etc", "/usr", "/var", "/bin", "/sbin", "/lib", "/boot", "/dev", "/sys", "/System", "/Library"];
    let path = resolved(path, folder);
    if let Some(folder) = folder.map(tidy).filter(|folder| folder.len() > 1) {
        let folder = if path.starts_with('~') { from_home(&folder) } else { folder };
        return path.starts_with(['/', '~']) && !is_within(&path, &folder);
    }
    let path = from_home(&path);
    let is_top_of_home = path.starts_with('~') && (path.matches('/').count() <= 1 || path.starts_with("~/."));
    let sweeps_above = path.starts_with("..") && path.split('/').all(|part| ["..", "*"].contains(&part));
    is_top_of_home
        || sweeps_above
        || ["/", "/*", "/home", "/Users"].contains(&path.as_str())
        || SYSTEM.iter().any(|system| is_within(&path, system))
}

/// The first folder of an absolute path, such as `/srv` or `~/code`. `None` for a relative path.
pub fn top_folder(path: &str) -> Option<String> {
    let path = from_home(&tidy(path));
    let top = path.split('/').take(2).collect::<Vec<_>>().join("/");
    (top.len() > 1 && top.starts_with(['/', '~'])).then_some(top)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
