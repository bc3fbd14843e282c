// The default ids are hashes that take in the checkout's path, so builds would differ by folder.
module.exports = { optimization: { moduleIds: "natural", chunkIds: "natural" } };
