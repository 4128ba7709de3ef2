/** The revision of MCP without a handshake or sessions. Those before it are the 2025 era. */
export const MODERN_REVISION = '2026-07-28';
export const NEWEST_LEGACY_REVISION = '2025-11-25';
