//! Messages that a GPU thread captures and the host formats.

/// Formats a captured message.
pub fn render(captured: &[u8]) -> String {
    String::from_utf8_lossy(captured).into_owned()
}
