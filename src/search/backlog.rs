//! Limits the bytes that wait for tantivy's threads, since tantivy's own queue counts only runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tantivy::{Document, TantivyDocument};

/// Enough to keep the threads busy while an import reads its next batch.
const MOST_BYTES: usize = 16 << 20;
const BYTES_OF_A_DOCUMENT: usize = 300;
const PAUSE: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Backlog(Arc<AtomicUsize>);

/// A document that counts in the backlog until tantivy drops it, even if indexing fails.
pub struct Queued {
    document: TantivyDocument,
    bytes: usize,
    backlog: Arc<AtomicUsize>,
}

impl Backlog {
    pub fn wait_for_room(&self) {
        while self.0.load(Ordering::Relaxed) > MOST_BYTES {
            std::thread::sleep(PAUSE);
        }
    }

    pub fn queue(&self, document: TantivyDocument, text_bytes: usize) -> Queued {
        let bytes = text_bytes + BYTES_OF_A_DOCUMENT;
        self.0.fetch_add(bytes, Ordering::Relaxed);
        Queued { document, bytes, backlog: Arc::clone(&self.0) }
    }
}

impl Drop for Queued {
    fn drop(&mut self) {
        self.backlog.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Document for Queued {
    type Value<'a> = <TantivyDocument as Document>::Value<'a>;
    type FieldsValuesIter<'a> = <TantivyDocument as Document>::FieldsValuesIter<'a>;

    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        self.document.iter_fields_and_values()
    }

    fn into_tantivy_document(mut self) -> TantivyDocument {
        std::mem::take(&mut self.document)
    }
}
