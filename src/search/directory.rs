//! Wraps tantivy's directory to give its files the workspace's permissions. By default, tantivy makes some
//! files that only their owner can read.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::Directory;
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    DirectoryLock, FileHandle, Lock, MmapDirectory, WatchCallback, WatchHandle, WritePtr,
};

use crate::store::{draft_of, follow_workspace};

#[derive(Clone, Debug)]
pub struct IndexDirectory {
    files: MmapDirectory,
    folder: PathBuf,
}

impl IndexDirectory {
    pub fn open(folder: &Path) -> tantivy::Result<Self> {
        Ok(Self { files: MmapDirectory::open(folder)?, folder: folder.into() })
    }
}

impl Directory for IndexDirectory {
    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        self.files.open_write(path).inspect(|_| follow_workspace(&self.folder.join(path)))
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        let path = self.folder.join(path);
        let draft = draft_of(&path, data).map_err(io::Error::other)?;
        draft.as_file().sync_data()?;
        Ok(draft.persist(path).map(drop)?)
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        match self.files.acquire_lock(lock) {
            // A read-only account skips the readers' lock. At worst a file vanishes while the index is
            // opened, and that search falls back to a scan.
            Err(LockError::IoError(error))
                if lock.is_blocking && error.kind() == io::ErrorKind::PermissionDenied =>
            {
                Ok(Box::new(()).into())
            }
            held => held.inspect(|_| follow_workspace(&self.folder.join(&lock.filepath))),
        }
    }

    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        self.files.get_file_handle(path)
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.files.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.files.exists(path)
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.files.atomic_read(path)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.files.sync_directory()
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.files.watch(callback)
    }
}
