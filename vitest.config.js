import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.js"],
    // Many suites start real servers; a generous limit keeps a busy machine from failing them.
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
});
