//! Reads the XML in which S3 lists objects and explains errors.

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use roxmltree::{Document, Node};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub key: String,
    pub size: u64,
    /// Its ETag and time. If they and the size are the same, so is the content.
    pub version: String,
}

pub struct Page {
    pub objects: Vec<Object>,
    /// The token that asks for the next page.
    pub next: Option<String>,
}

fn child<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.children().find(|child| child.has_tag_name(name))?.text()
}

pub fn page(xml: &str) -> Result<Page> {
    let document = Document::parse(xml).ok().filter(|it| it.root_element().has_tag_name("ListBucketResult"));
    let document = document.context("the answer is no listing of a bucket; check the endpoint")?;
    let root = document.root_element();
    let is_escaped = child(root, "EncodingType") == Some("url");
    let object = |node: Node<'_, '_>| {
        let key = child(node, "Key")?;
        Some(Object {
            key: if is_escaped {
                percent_decode_str(&key.replace('+', " ")).decode_utf8().ok()?.into()
            } else {
                key.into()
            },
            size: child(node, "Size")?.parse().ok()?,
            version: ["ETag", "LastModified"].map(|name| child(node, name).unwrap_or_default()).join(" "),
        })
    };
    let objects =
        root.children().filter(|node| node.has_tag_name("Contents")).map(object).collect::<Option<_>>();
    let (is_cut, next) = (child(root, "IsTruncated") == Some("true"), child(root, "NextContinuationToken"));
    ensure!(!is_cut || next.is_some(), "the server cut the listing short, and did not say where it goes on");
    Ok(Page {
        objects: objects.context("the listing has an object without a key or a size")?,
        next: next.filter(|_| is_cut).map(str::to_owned),
    })
}

/// An error's code, its message, and the bucket's region. Each is empty if the server does not give it.
pub fn complaint(xml: &str) -> [String; 3] {
    let document = Document::parse(xml).ok();
    let part =
        |name| document.as_ref().and_then(|it| child(it.root_element(), name)).unwrap_or_default().to_owned();
    ["Code", "Message", "Region"].map(part)
}
