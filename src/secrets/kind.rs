//! Names the kinds of private value that a published folder hides.

use serde::Serialize;
use strum::{EnumIter, EnumString, IntoStaticStr};

use crate::model::name_key;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, EnumIter, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum PrivateKind {
    Image,
    Email,
    Card,
    Account,
    Secret,
    Ssn,
    Phone,
    Address,
    Ip,
    Home,
    Name,
    Word,
}

impl PrivateKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Image => "images inside a text",
            Self::Email => "e-mail addresses",
            Self::Card => "card numbers",
            Self::Account => "bank account numbers",
            Self::Secret => "passwords, keys and tokens",
            Self::Ssn => "social security, passport and tax numbers",
            Self::Phone => "phone numbers",
            Self::Address => "street addresses",
            Self::Ip => "public IP addresses",
            Self::Home => "logins from home paths",
            Self::Name => "names of the study's people",
            Self::Word => "words that the publisher named",
        }
    }

    /// The start of its tokens. A login that is also a person's name must get one token.
    pub(super) fn prefix(self) -> &'static str {
        if self == Self::Home { Self::Name.name() } else { self.name() }
    }

    /// One spelling for all the ways in which a value is written.
    pub(super) fn canonical(self, value: &str) -> String {
        let bare = || value.replace(|letter: char| !letter.is_alphanumeric(), "").to_lowercase();
        match self {
            Self::Secret | Self::Image => value.to_owned(),
            Self::Email => value.to_lowercase().replace("%40", "@"),
            Self::Card | Self::Account | Self::Ssn | Self::Address => bare(),
            // The country's code and the trunk prefix are often left out.
            Self::Phone => bare().chars().rev().take(9).collect(),
            Self::Ip | Self::Home | Self::Name | Self::Word => name_key(value),
        }
    }
}
