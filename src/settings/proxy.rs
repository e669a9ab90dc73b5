//! The settings that select proxies by name.

use super::Settings;

/// What a proxy does to the snow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProxyRole {
    Stamp,
    Shovel,
    Footprints,
    TyreTracks,
    SkiTracks,
}

impl ProxyRole {
    /// The config key of the setting that gives this role.
    pub fn get_key(self) -> &'static str {
        match self {
            Self::Stamp => "stamp",
            Self::Shovel => "shovel",
            Self::Footprints => "footprints",
            Self::TyreTracks => "tyre-tracks",
            Self::SkiTracks => "ski-tracks",
        }
    }

    pub fn accepts_meshes(self) -> bool {
        matches!(self, Self::Stamp | Self::Shovel)
    }

    pub fn accepts_polylines(self) -> bool {
        self != Self::Stamp
    }
}

impl Settings {
    /// Iterates over the name patterns of all proxies.
    pub(crate) fn iter_proxy_patterns(&self) -> impl Iterator<Item = (ProxyRole, &String)> {
        let lists = [
            (ProxyRole::Stamp, &self.stamp),
            (ProxyRole::Shovel, &self.shovel),
            (ProxyRole::Footprints, &self.footprints),
            (ProxyRole::TyreTracks, &self.tyre_tracks),
            (ProxyRole::SkiTracks, &self.ski_tracks),
        ];
        lists.into_iter().flat_map(|(role, patterns)| patterns.iter().map(move |pattern| (role, pattern)))
    }

    /// Returns these settings with the proxy files and patterns of `other`.
    pub(crate) fn with_proxies_of(self, other: &Self) -> Self {
        let Self { proxies, stamp, shovel, footprints, tyre_tracks, ski_tracks, .. } = other.clone();
        Self { proxies, stamp, shovel, footprints, tyre_tracks, ski_tracks, ..self }
    }
}
