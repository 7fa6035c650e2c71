//! Images and PDFs that travel with a prompt.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An image or a PDF. Cloning one is cheap.
///
/// ```
/// use formwork::model::Attachment;
///
/// let scan = Attachment::bytes("application/pdf", b"%PDF-1.7");
/// let photo = Attachment::url("image/png", "https://example.com/receipt.png");
/// assert!(scan.is_pdf() && photo.is_image());
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attachment {
    /// Such as `image/png` or `application/pdf`.
    pub media_type: String,
    /// Where the content is.
    #[serde(flatten)]
    pub source: Source,
}

/// Where an [`Attachment`]'s content is.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The content itself, encoded once however many turns carry it.
    Base64(Arc<String>),
    /// An address that the vendor fetches. This crate never does.
    Url(String),
}

impl Attachment {
    /// Content that is sent in the request.
    pub fn bytes(media_type: &str, content: impl AsRef<[u8]>) -> Self {
        Self::new(
            media_type,
            Source::Base64(Arc::new(data_encoding::BASE64.encode(content.as_ref()))),
        )
    }

    /// Content that the vendor fetches.
    pub fn url(media_type: &str, url: impl Into<String>) -> Self {
        Self::new(media_type, Source::Url(url.into()))
    }

    fn new(media_type: &str, source: Source) -> Self {
        Self {
            media_type: media_type.trim().to_ascii_lowercase(),
            source,
        }
    }

    /// Whether this is an image of any format.
    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }

    /// Whether this is a PDF.
    pub fn is_pdf(&self) -> bool {
        self.media_type == "application/pdf"
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Base64(data) => write!(f, "Base64({} characters)", data.len()),
            Self::Url(url) => f.debug_tuple("Url").field(url).finish(),
        }
    }
}
