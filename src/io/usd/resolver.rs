//! Gives the openusd crate its files through an [`AssetLoader`], so that layers obey the same rules as textures.

use std::cell::RefCell;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use openusd::ar::{self, Asset, AssetBuffer, DefaultResolver, ResolvedPath, Resolver};
use openusd::usdz;

use crate::io::assets::{AssetLoader, is_network_address};
use crate::io::error::Cause;
use crate::io::limits;
use crate::io::text::{decode_text, get_extension};

/// The signatures of the crate format and of a zip archive. Any other layer is text.
const BINARY_SIGNATURES: [&[u8]; 2] = [b"PXR-USDC", b"PK"];
/// The maximum nesting of a text layer, which the stack of the reading thread holds. Brackets in strings count too.
const MAX_BRACKET_DEPTH: usize = 10_000;
/// A Unicode noncharacter, which no file name has.
const ESCAPED_BRACKET: &str = "\u{fdd0}";

#[derive(Clone)]
pub(super) struct SafeResolver(Rc<ResolverState>);

pub(super) struct ResolverState {
    pub assets: RefCell<AssetLoader>,
    /// The canonical path of the file that the user named, which is allowed wherever it lies.
    root_path: PathBuf,
    /// Why each identifier was not resolved.
    refusals: RefCell<Vec<(String, Cause)>>,
    /// It only joins paths.
    default_resolver: DefaultResolver,
}

impl std::ops::Deref for SafeResolver {
    type Target = ResolverState;

    fn deref(&self) -> &ResolverState {
        &self.0
    }
}

impl SafeResolver {
    pub fn new(mut assets: AssetLoader, root_path: PathBuf) -> Self {
        assets.allow_project_directories();
        Self(Rc::new(ResolverState {
            assets: RefCell::new(assets),
            root_path,
            refusals: RefCell::default(),
            default_resolver: DefaultResolver::new(),
        }))
    }

    /// Returns why the layer with the authored path `name` was not resolved.
    pub fn explain_refusal(&self, name: &str) -> Cause {
        let refusals = self.refusals.borrow();
        let refusal =
            refusals.iter().rfind(|(identifier, _)| Path::new(identifier).file_name() == Path::new(name).file_name());
        let reason = match refusal {
            Some((_, Cause::Asset { reason, .. })) => reason.clone(),
            _ => Box::new("was not found".into()),
        };
        Cause::Asset { name: name.to_owned(), reason }
    }

    /// Reads the entry of a package at a path such as `scene.usdz[wood.png]`. Returns `None` for any other path.
    pub fn read_package_entry(&self, path: &str) -> Option<io::Result<AssetBuffer>> {
        let (package, entry) = ar::split_package_relative_path_outer(path)?;
        Some(usdz::package_entry(self, &package, &entry).map_err(io::Error::from))
    }

    fn resolve_file(&self, identifier: &str) -> Option<PathBuf> {
        let identifier = &identifier.replace(ESCAPED_BRACKET, "[");
        if Path::new(identifier) == self.root_path {
            return Some(self.root_path.clone());
        }
        let result = self.assets.borrow_mut().resolve_exact_path(identifier);
        result.map_err(|cause| self.refusals.borrow_mut().push((identifier.to_owned(), cause))).ok()
    }
}

impl Resolver for SafeResolver {
    fn create_identifier(&self, asset_path: &str, anchor: Option<&ResolvedPath>) -> String {
        match is_network_address(asset_path) {
            true => asset_path.to_owned(),
            false => self.default_resolver.create_identifier(asset_path, anchor),
        }
    }

    fn resolve(&self, identifier: &str) -> Option<ResolvedPath> {
        let Some((package, entry)) = ar::split_package_relative_path_outer(identifier) else {
            return self.resolve_file(identifier).map(escape_package_path).map(ResolvedPath::new);
        };
        let package = escape_package_path(self.resolve_file(&package)?).into_os_string().into_string().ok()?;
        usdz::package_contains(self, &package, &entry)
            .then(|| ResolvedPath::new(ar::join_package_relative_path(&package, &entry)))
    }

    fn resolve_for_new_asset(&self, _: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, resolved_path: &ResolvedPath) -> io::Result<Box<dyn Asset>> {
        let identifier = resolved_path.to_string();
        let mut buffer = match self.read_package_entry(&identifier) {
            Some(result) => result?,
            None => {
                let path = self
                    .resolve_file(&identifier)
                    .ok_or_else(|| io::Error::other(self.explain_refusal(&identifier)))?;
                let bytes =
                    self.assets.borrow_mut().read_file(&identifier, &path, u64::MAX).map_err(io::Error::other)?;
                AssetBuffer::Owned(bytes.into())
            }
        };
        if !BINARY_SIGNATURES.iter().any(|signature| buffer.starts_with(signature)) {
            let text = decode_text(&buffer);
            check_nesting(&text).map_err(io::Error::other)?;
            if text.as_bytes().as_ptr_range() != buffer.as_ptr_range() {
                buffer = AssetBuffer::Owned(text.into_owned().into_bytes());
            }
        }
        Ok(Box::new(Cursor::new(AssetBuffer::Shared(buffer.into_shared()))))
    }
}

/// The text parser recurses for each bracket without a limit.
fn check_nesting(text: &str) -> Result<(), Cause> {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'{' | b'[' | b'(' => {
                depth += 1;
                limits::check_count("nested brackets", depth, MAX_BRACKET_DEPTH)?;
            }
            b'}' | b']' | b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// The library would take a bracket in the path of a package for the start of the name of an entry.
fn escape_package_path(path: PathBuf) -> PathBuf {
    match path.to_str() {
        Some(text) if get_extension(&path) == "usdz" => text.replace('[', ESCAPED_BRACKET).into(),
        _ => path,
    }
}
