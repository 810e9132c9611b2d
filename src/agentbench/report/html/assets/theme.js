// Light or dark: as the system has it, until the reader picks the other.
import { loadSetting, saveSetting } from "./storage.js";

export function applyTheme() {
  document.documentElement.style.colorScheme = loadSetting("theme") ?? "";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { style } = document.documentElement;
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
  saveSetting("theme", style.colorScheme);
}
