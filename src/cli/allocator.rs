//! Tunes mimalloc, the global allocator of the programs that run the command.

/// Keeps freed pages instead of returning them to the system, which would zero them again for the next stage.
///
/// That zeroing takes 8% of a run with 4.5 million sites. Call it before any thread is started.
pub fn keep_freed_pages() {
    // Above the remap threshold, a growing buffer gets a mapping of its own, which is returned when it is freed.
    for (option, value) in
        [(libmimalloc_sys::mi_option_purge_delay, -1), (libmimalloc_sys::mi_option_remap_threshold, 0)]
    {
        // SAFETY: it takes plain integers, and no other thread can be reading the options yet.
        unsafe { libmimalloc_sys::mi_option_set(option, value) }
    }
}
