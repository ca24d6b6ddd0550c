//! What kind of content a media type stands for.

pub(in crate::openapi) fn essence(media_type: &str) -> String {
    let essence = media_type.split(';').next().unwrap_or_default();
    essence.trim().to_ascii_lowercase()
}

pub(in crate::openapi) fn is_json(media_type: &str) -> bool {
    let essence = essence(media_type);
    essence.ends_with("/json") || essence.ends_with("+json")
}

pub(in crate::openapi) fn is_text(media_type: &str) -> bool {
    let essence = essence(media_type);
    let endings = [
        "xml",
        "yaml",
        "json",
        "jsonl",
        "json-seq",
        "javascript",
        "urlencoded",
    ];
    essence.starts_with("text/")
        || endings.iter().any(|it| essence.ends_with(it))
        || (media_type.contains("charset=") && essence != "application/octet-stream")
}
