//! Compiled code on disk, keyed on all that shapes it. A cache that cannot be used only costs time.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use crate::Result;

pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// `MANYKIND_CACHE`, or `manykind` in the user's cache folder.
    pub fn open() -> Self {
        let folder = std::env::var_os("MANYKIND_CACHE").map(PathBuf::from);
        Self::at(folder.or_else(|| dirs::cache_dir().map(|cache| cache.join("manykind"))))
    }

    fn at(folder: Option<PathBuf>) -> Self {
        // It holds code that gets loaded, so no one else may write it.
        Self {
            folder: folder
                .filter(|folder| DirBuilder::new().recursive(true).mode(0o700).create(folder).is_ok()),
        }
    }

    /// `key` must hold everything that the result depends on: the compiler, its options and the source.
    pub fn get(&self, key: &[&str], build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        if let Some(code) = self.read(key) {
            return Ok(code);
        }
        build().inspect(|code| self.write(key, code))
    }

    /// An entry ends with a hash of its key and its contents, so a damaged or misplaced one is not believed.
    pub fn read(&self, key: &[&str]) -> Option<Vec<u8>> {
        let key = hash(key);
        let entry = fs::read(self.folder.as_ref()?.join(key.to_hex().as_str())).ok()?;
        let (contents, seal) = entry.split_last_chunk::<{ blake3::OUT_LEN }>()?;
        (blake3::keyed_hash(key.as_bytes(), contents) == *seal).then(|| contents.to_vec())
    }

    pub fn write(&self, key: &[&str], contents: &[u8]) {
        let key = hash(key);
        if let Some(folder) = &self.folder
            && let Ok(mut file) = tempfile::NamedTempFile::new_in(folder)
            && file
                .write_all(&[contents, blake3::keyed_hash(key.as_bytes(), contents).as_bytes()].concat())
                .is_ok()
        {
            file.persist(folder.join(key.to_hex().as_str())).ok();
        }
    }
}

fn hash(key: &[&str]) -> blake3::Hash {
    blake3::hash(key.join("\0").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_reused_until_its_key_changes_or_it_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(Some(folder.path().to_owned()));
        let get = |key: &str, code: &[u8]| cache.get(&["cc", key], || Ok(code.to_vec())).unwrap();
        assert_eq!(get("one", b"first"), b"first");
        assert_eq!(get("one", b"second"), b"first");
        assert_eq!(get("two", b"second"), b"second");
        for entry in fs::read_dir(folder.path()).unwrap() {
            let path = entry.unwrap().path();
            fs::write(&path, [b"F", &fs::read(&path).unwrap()[1..]].concat()).unwrap();
        }
        assert_eq!(get("one", b"third"), b"third");
    }

    #[test]
    fn an_unusable_folder_only_costs_a_rebuild() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache::at(Some(file.path().join("below a file")));
        assert_eq!(cache.get(&["key"], || Ok(vec![7])).unwrap(), [7]);
    }
}
