//! Brings the local copy of an address up to date, by downloading only the objects that have changed.
//!
//! A file gets its name only once it is whole, and is noted only after that. So a cut or a kill costs one download.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::address::{Address, path_of};
use super::client::{Client, DOWNLOADS_AT_ONCE, GaveUp};
use super::listing::Object;
use super::settings::Settings;
use crate::config::layout;
use crate::model::{Hash64, Problem};
use crate::store::{create_folder, empty_draft, follow_workspace};
use crate::text;

/// Weights and videos often lie beside logs, and can be larger than the disk.
const NO_TRACES: [&str; 14] = [
    "safetensors",
    "pt",
    "pth",
    "ckpt",
    "gguf",
    "onnx",
    "bin",
    "h5",
    "npy",
    "npz",
    "pkl",
    "mp4",
    "webm",
    "mov",
];
/// After this many failures in a row, the server is taken to be gone.
const MOST_FAILURES: usize = 16;

pub struct Mirror {
    address: Address,
    settings: Settings,
    /// For each bucket of one server, it holds the objects, the notes on them, and the drafts of downloads.
    folder: PathBuf,
}

#[derive(Default)]
pub struct Fetched {
    pub downloaded: usize,
    pub problems: Vec<Problem>,
    pub skipped: Vec<Problem>,
}

impl Mirror {
    pub fn of(address: &Path, workspace: &Path) -> Result<Self> {
        let (address, settings) = (Address::parse(address)?, Settings::read()?);
        // Two servers may each have a bucket of one name.
        let server = Hash64::of_bytes(
            settings.endpoint.as_ref().map(ToString::to_string).unwrap_or_default().as_bytes(),
        );
        let folder = workspace.join(layout::LOCAL).join("s3").join(format!("{:.8}", server.to_string()));
        Ok(Self { address, settings, folder })
    }

    /// The file or folder that an import reads.
    pub fn path(&self) -> PathBuf {
        self.file_of(&self.address.prefix)
    }

    /// Names a file of the copy by its address, as the user knows it.
    pub fn address_of(&self, file: &Path) -> Option<String> {
        let key = file.strip_prefix(self.file_of("")).ok()?.to_string_lossy().replace('\\', "/");
        Some(self.named(&key).display().to_string())
    }

    fn file_of(&self, key: &str) -> PathBuf {
        self.folder.join(&self.address.bucket).join(path_of(key)).components().collect()
    }

    fn named(&self, key: &str) -> PathBuf {
        Address { prefix: key.into(), ..self.address.clone() }.to_string().into()
    }

    /// `progress` gets the stage, and the share of it that is done.
    pub fn fetch(&self, progress: &mut dyn FnMut(&'static str, f64)) -> Result<Fetched> {
        let client = Client::new(&self.settings, &self.address.bucket)?;
        let mut listed = client.list(&self.address.folder(), &mut || progress("Listing", 0.0))?;
        if listed.is_empty() && self.address.prefix != self.address.folder() {
            listed.extend(client.find(&self.address.prefix)?);
        }
        listed.retain(|object| !object.key.ends_with('/') && self.address.covers(&object.key));
        ensure!(!listed.is_empty(), "no object has this key, or lies in a folder of this name");
        let mut fetched = Fetched::default();
        let is_no_trace =
            |object: &mut Object| NO_TRACES.contains(&object.key.rsplit('.').next().unwrap_or_default());
        let skipped =
            listed.extract_if(.., |object| is_no_trace(object) && object.key != self.address.prefix);
        let why = "it is a model, an array or a video, and was not downloaded";
        fetched.skipped.extend(skipped.map(|object| Problem::new(&self.named(&object.key), None, why)));
        if cfg!(not(target_os = "linux")) {
            let mut names = HashSet::new();
            let clashing = listed.extract_if(.., |object| !names.insert(object.key.to_lowercase()));
            let why =
                "another key differs from this only in letter case, so both cannot be kept on this disk";
            fetched.problems.extend(clashing.map(|object| Problem::new(&self.named(&object.key), None, why)));
        }
        self.update(&client, listed, &mut fetched, progress)?;
        Ok(fetched)
    }

    /// Fetches the one object that the address names, and never a folder. Gives the path of its copy.
    pub fn fetch_object(&self) -> Result<PathBuf> {
        let client = Client::new(&self.settings, &self.address.bucket)?;
        let object = client.find(&self.address.prefix)?.filter(|object| !object.key.ends_with('/'));
        let (object, mut fetched) = (object.context("no object has this key")?, Fetched::default());
        self.update(&client, vec![object], &mut fetched, &mut |_, _| {})?;
        fetched.problems.pop().map_or_else(|| Ok(self.path()), |problem| Err(anyhow!(problem.message)))
    }

    fn update(
        &self,
        client: &Client<'_>,
        mut listed: Vec<Object>,
        fetched: &mut Fetched,
        progress: &mut dyn FnMut(&'static str, f64),
    ) -> Result<()> {
        let (mut notes, known) = self.open_notes().context("cannot keep a copy in the workspace")?;
        self.drop_deleted(&listed, &known);
        listed
            .retain(|object| known.get(&object.key) != Some(object) || !self.file_of(&object.key).is_file());
        self.download_all(client, &listed, &mut notes, fetched, progress)
    }

    /// The notes are a line for each download, and the last for a key holds. Their lock keeps other processes out.
    fn open_notes(&self) -> Result<(File, HashMap<String, Object>)> {
        create_folder(&self.folder)?;
        let path = self.folder.join(format!("_{}.jsonl", self.address.bucket));
        let mut notes = OpenOptions::new().read(true).append(true).create(true).open(&path)?;
        follow_workspace(&path);
        notes.lock()?;
        let mut bytes = Vec::new();
        notes.read_to_end(&mut bytes)?;
        let lines =
            bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Object>(line).ok());
        let _ = fs::remove_dir_all(self.drafts());
        Ok((notes, lines.map(|object| (object.key.clone(), object)).collect()))
    }

    /// No bucket's name starts with an underscore.
    fn drafts(&self) -> PathBuf {
        self.folder.join(format!("_{}.drafts", self.address.bucket))
    }

    /// The runs of a deleted object stay in the workspace, as those of a deleted file do.
    fn drop_deleted(&self, listed: &[Object], known: &HashMap<String, Object>) {
        let present: HashSet<&String> = listed.iter().map(|object| &object.key).collect();
        for key in known.keys().filter(|key| !present.contains(key) && self.address.covers(key)) {
            let file = self.file_of(key);
            if fs::remove_file(&file).is_ok() {
                let _ = file.ancestors().skip(1).try_for_each(fs::remove_dir);
            }
        }
    }

    fn download_all(
        &self,
        client: &Client<'_>,
        objects: &[Object],
        notes: &mut File,
        fetched: &mut Fetched,
        progress: &mut dyn FnMut(&'static str, f64),
    ) -> Result<()> {
        let total = objects.iter().map(|object| object.size as f64).sum::<f64>().max(1.0);
        let (next, failures, bytes) = (&AtomicUsize::new(0), &AtomicUsize::new(0), &AtomicU64::new(0));
        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, DOWNLOADS_AT_ONCE.min(objects.len())) {
                scope.spawn(move || {
                    while failures.load(Relaxed) < MOST_FAILURES
                        && let Some(object) = objects.get(next.fetch_add(1, Relaxed))
                    {
                        let result =
                            self.download(client, object, &|size| _ = bytes.fetch_add(size, Relaxed));
                        let is_passing = result.as_ref().is_err_and(|error| error.is::<GaveUp>());
                        failures.store(if is_passing { failures.load(Relaxed) + 1 } else { 0 }, Relaxed);
                        if sender.send((object, result)).is_err() {
                            break;
                        }
                    }
                });
            }
            // Dropping this on an error stops the downloads.
            let results = results;
            loop {
                match results.recv_timeout(Duration::from_millis(200)) {
                    Ok((object, Ok(()))) => {
                        // The break in front closes a line that a kill has cut short.
                        notes.write_all(format!("\n{}", serde_json::to_string(object)?).as_bytes())?;
                        fetched.downloaded += 1;
                    }
                    Ok((object, Err(error))) => {
                        fetched.problems.push(Problem::new(&self.named(&object.key), None, error))
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return anyhow::Ok(()),
                }
                progress("Downloading", (bytes.load(Relaxed) as f64 / total).min(1.0));
            }
        })?;
        if let left @ 1.. = objects.len().saturating_sub(next.load(Relaxed)) {
            let message = format!(
                "{} not tried, since the server stopped answering; import again",
                text::count(left, "object")
            );
            fetched.problems.push(Problem::new(&self.named(&self.address.prefix), None, message));
        }
        Ok(())
    }

    fn download(&self, client: &Client<'_>, object: &Object, progress: &dyn Fn(u64)) -> Result<()> {
        let (draft, file) = (empty_draft(&self.drafts().join("draft"))?, self.file_of(&object.key));
        client.download(&object.key, draft.as_file(), progress)?;
        let keep = || {
            create_folder(file.parent().unwrap_or(&file))?;
            anyhow::Ok(draft.persist(&file).map(drop).map_err(|error| error.error)?)
        };
        keep().with_context(|| format!("cannot keep it as {}", file.display()))
    }
}
