//! That the lane answers as rmcp does is tested end to end. These pin what it reads.

use super::meta::MetaReader;

#[test]
fn one_client_never_gets_the_remembered_meta_of_another() {
    let reader = MetaReader::default();
    for name in ["one", "one", "two", "one"] {
        let meta = serde_json::json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": name, "version": "1"},
        });
        let meta = reader.read(Some(&meta.to_string())).unwrap();
        assert_eq!(meta.modern_client.unwrap().name(), Some(name));
        assert!(reader.read(None).unwrap().modern_client.is_none());
    }
}
