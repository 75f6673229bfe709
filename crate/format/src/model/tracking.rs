//! What is kept with a revision so that its updates can be found. It is stored as JSON, and is no part of a reply.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracking {
    /// It ships with the app, which alone updates it.
    pub is_builtin: bool,
    pub pin: Option<Pin>,
    pub listed: Option<Listed>,
    pub contents: Option<Contents>,
}

/// Who chose the revision's commit or checksum.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pin {
    Caller,
    Catalogue,
}

/// The entry of a saved marketplace that the revision was installed from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub marketplace: String,
    pub name: String,
    /// A fingerprint of the address, the ref and the folder that the entry gave.
    pub place: String,
}

/// The parts of a Git commit that a package was made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// The object IDs of the package's folder and of what its links lead to, by the folder's or the link's path.
    pub objects: BTreeMap<String, String>,
    /// A fingerprint of the catalogue entry that served as its manifest.
    pub entry: Option<String>,
}
