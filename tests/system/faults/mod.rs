//! Crashes, frozen peers, bad bytes and bad disks.
