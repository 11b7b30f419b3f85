//! Defines what the readers of data make of a text.

use std::borrow::Cow;

use serde_json::Value;

/// Data that is nested deeper is shown as it is written.
pub const MAX_DEPTH: usize = 48;

pub enum Node<'a> {
    /// A number or a word such as `null`, as it is written.
    Bare(Cow<'a, str>),
    /// What stood in quotes, decoded.
    Quoted(Cow<'a, str>),
    List(Vec<Self>),
    Map(Vec<(Cow<'a, str>, Self)>),
}

impl Node<'_> {
    pub fn into_value(self) -> Value {
        match self {
            Self::Bare(word) if ["None", "null"].contains(&&*word) => Value::Null,
            Self::Bare(text) | Self::Quoted(text) => text.into(),
            Self::List(items) => items.into_iter().map(Self::into_value).collect(),
            Self::Map(members) => members.into_iter().map(|(key, value)| (key, value.into_value())).collect(),
        }
    }

    pub fn into_owned(self) -> Node<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Bare(text) => Node::Bare(own(text)),
            Self::Quoted(text) => Node::Quoted(own(text)),
            Self::List(items) => Node::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Map(members) => {
                Node::Map(members.into_iter().map(|(key, value)| (own(key), value.into_owned())).collect())
            }
        }
    }
}
