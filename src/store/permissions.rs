//! Who may use a workspace is decided by its folder. All that is made in it takes that folder's group
//! and permissions, whatever the umask of the account that makes it.

use std::fs;
use std::io;
use std::path::Path;

/// Makes a folder and those above it, with the workspace's permissions.
pub fn create_folder(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> =
        path.ancestors().take_while(|folder| *folder != "" && !folder.is_dir()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir_all(folder)?;
        follow_workspace(folder);
    }
    Ok(())
}

#[cfg(unix)]
pub use unix::{create_private_folder, follow_workspace, shut_others_out};

#[cfg(unix)]
mod unix {
    use std::fs::{self, DirBuilder, Permissions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown};
    use std::path::Path;

    use crate::config::layout;

    const STICKY: u32 = 0o1000;
    /// A team marks the folder that it works in with set-group-id and write access.
    const OF_A_TEAM: u32 = 0o2020;

    /// A new workspace is its maker's alone, or in a team's folder, that team's.
    pub fn create_private_folder(path: &Path) -> io::Result<()> {
        let path = std::path::absolute(path)?;
        if path.is_dir() {
            return Ok(());
        }
        let parent = path.parent().unwrap_or(&path);
        fs::create_dir_all(parent)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        if parent.metadata()?.mode() & OF_A_TEAM == OF_A_TEAM {
            set_mode(&path, 0o2770);
        }
        Ok(())
    }

    /// Makes a folder private if everyone can enter it. One that is open to its group alone stays so.
    pub fn shut_others_out(folder: &Path) {
        if let Ok(mode) = folder.metadata().map(|folder| folder.mode())
            && mode & 0o007 != 0
        {
            set_mode(folder, 0o700);
        }
    }

    /// Gives a new file or folder its workspace's permissions. Outside a workspace, the umask has decided.
    pub fn follow_workspace(made: &Path) {
        let Ok(made) = made.canonicalize() else { return };
        let workspace = made.ancestors().skip(1).find(|folder| layout::is_workspace(folder));
        let (Some(Ok(workspace)), Ok(own)) = (workspace.map(Path::metadata), made.metadata()) else { return };
        if own.gid() != workspace.gid() {
            let _ = chown(&made, None, Some(workspace.gid()));
        }
        // In a folder such as /tmp, nobody may change what another has made.
        let shared =
            if workspace.mode() & STICKY == 0 { workspace.mode() } else { workspace.mode() & !0o022 };
        set_mode(&made, (shared | 0o700) & if own.is_dir() { 0o2777 } else { 0o666 });
    }

    /// Only the owner can do this, and some file systems have no permissions at all.
    fn set_mode(path: &Path, mode: u32) {
        let _ = fs::set_permissions(path, Permissions::from_mode(mode));
    }
}

/// Elsewhere a file inherits its folder's access rules by itself.
#[cfg(not(unix))]
pub fn follow_workspace(_: &Path) {}

#[cfg(not(unix))]
pub fn shut_others_out(_: &Path) {}

#[cfg(not(unix))]
pub use create_folder as create_private_folder;
