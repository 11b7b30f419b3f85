//! Keeps a local copy of the objects under an `s3://` address, which an import then reads like any folder.
//!
//! It only lists and reads. It contacts the one endpoint that the settings give, and never a metadata address.

mod address;
mod client;
mod credentials;
mod listing;
mod mirror;
mod settings;
mod signature;

pub use address::is_address;
pub use mirror::Mirror;
