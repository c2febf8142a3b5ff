"""Files in, files out: stores, listing, splits, readers, writers and codecs. All synchronous."""
