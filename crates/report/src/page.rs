//! A finished page, in either format.

use crate::html::{self, Tone};
use crate::markdown::Document;

/// A page that can be written as Markdown or as HTML, which then say the same.
#[derive(Debug)]
pub struct Page {
    title: String,
    tone: Tone,
    markdown: String,
}

impl Page {
    pub(crate) fn new(title: impl ToString, tone: Tone, document: Document) -> Self {
        Self {
            title: title.to_string(),
            tone,
            markdown: document.finish(),
        }
    }

    /// GitHub-flavoured Markdown.
    pub fn markdown(&self) -> &str {
        &self.markdown
    }

    /// One HTML file that runs no script and makes no request.
    pub fn html(&self) -> String {
        html::render(&self.title, self.tone, &self.markdown)
    }
}
