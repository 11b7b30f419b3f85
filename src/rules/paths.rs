//! Patterns, and the paths that a trace names. Nothing here looks at a disk.

/// Whether a whole value fits a pattern in any letter case, with `*` for any text.
pub fn fits(pattern: &str, value: &str) -> bool {
    let (pattern, value) = (pattern.to_lowercase(), value.to_lowercase());
    let mut pieces = pattern.split('*');
    let start = value.strip_prefix(pieces.next().unwrap_or_default());
    let Some(last) = pieces.next_back() else { return start == Some("") };
    let rest = start.and_then(|start| pieces.try_fold(start, |rest, piece| Some(rest.split_once(piece)?.1)));
    rest.is_some_and(|rest| rest.ends_with(last))
}

pub fn fits_any(patterns: &[impl AsRef<str>], value: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern.as_ref(), value))
}

/// As [`fits_any`], where `*/name` also fits a bare `name`, and `folder/*` the folder itself.
pub fn is_among(patterns: &[impl AsRef<str>], path: &str) -> bool {
    let path = tidy(path);
    fits_any(patterns, &path)
        || fits_any(patterns, &format!("./{path}"))
        || fits_any(patterns, &format!("{path}/"))
}

/// Without `.` and `..`, and with `~` for the home folder's variable.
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

/// The path from the working folder, where that is known and the path is relative.
pub fn resolved(path: &str, folder: Option<&str>) -> String {
    match folder {
        Some(folder) if !path.starts_with(['/', '~', '$', '(']) => tidy(&format!("{folder}/{path}")),
        _ => tidy(path),
    }
}

pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `/home/ana/x` as `~/x`.
fn from_home(path: &str) -> String {
    let in_users = ["/home/", "/Users/"].iter().find_map(|users| path.strip_prefix(users));
    match in_users {
        Some(rest) => format!("~{}", rest.find('/').map_or("", |at| &rest[at..])),
        None if is_within(path, "/root") => path.replacen("/root", "~", 1),
        None => path.to_owned(),
    }
}

/// Where the trace names no working folder, only the system's folders and the top of a home are surely outside.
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
    is_top_of_home
        || ["/", "/*", "/home", "/Users"].contains(&path.as_str())
        || SYSTEM.iter().any(|system| is_within(&path, system))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
