//! Images and PDFs that travel with a prompt or with a tool's result.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

/// An image or a PDF, for a prompt or for a tool's result. Cloning one is cheap.
///
/// ```
/// use formwork::model::Attachment;
///
/// let scan = Attachment::bytes("application/pdf", b"%PDF-1.7");
/// let photo = Attachment::url("image/png", "https://example.com/receipt.png");
/// assert!(scan.is_pdf() && photo.is_image());
/// ```
#[derive(Clone, Debug, PartialEq, Deserialize)]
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

    pub(crate) fn new(media_type: &str, source: Source) -> Self {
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

#[cfg(feature = "providers")]
impl Source {
    /// The base64 or the URL.
    pub(crate) fn as_str(&self) -> &str {
        match self {
            Self::Base64(data) => data,
            Self::Url(url) => url,
        }
    }
}

thread_local! {
    /// The attachments met so far, while [`set_attachments_aside`] runs.
    static SET_ASIDE: RefCell<Option<Vec<Attachment>>> = const { RefCell::new(None) };
}

/// Runs `serialize`, in which each attachment is written as a label such as `[attachment 1]`.
///
/// This finds them wherever they are in a value of the user's own type. Serde gives a `Serialize`
/// no way to reach its caller, hence the thread-local.
pub(crate) fn set_attachments_aside<R>(serialize: impl FnOnce() -> R) -> (R, Vec<Attachment>) {
    /// Ends the collecting even if `serialize` panics, or later messages would be stored as labels.
    struct Restore(Option<Vec<Attachment>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            SET_ASIDE.set(self.0.take());
        }
    }

    let _restore = Restore(SET_ASIDE.replace(Some(Vec::new())));
    let result = serialize();
    (result, SET_ASIDE.take().unwrap_or_default())
}

impl Serialize for Attachment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Stored<'a> {
            media_type: &'a str,
            #[serde(flatten)]
            source: &'a Source,
        }

        let number = SET_ASIDE.with_borrow_mut(|set_aside| {
            let attachments = set_aside.as_mut()?;
            attachments.push(self.clone());
            Some(attachments.len())
        });
        if let Some(number) = number {
            return serializer.collect_str(&format_args!("[attachment {number}]"));
        }
        let stored = Stored {
            media_type: &self.media_type,
            source: &self.source,
        };
        stored.serialize(serializer)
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
