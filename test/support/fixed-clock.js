// Preloaded as `--import fixed-clock.js?<epoch ms>`.
const now = Number(new URL(import.meta.url).search.slice(1));
Date.now = () => now;
