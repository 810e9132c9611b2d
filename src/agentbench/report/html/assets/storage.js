// What the tab remembers across reloads. Some browsers refuse storage to a local file.

export function loadSetting(key) {
  try {
    return JSON.parse(sessionStorage.getItem(`agentbench ${key}`));
  } catch {
    return null;
  }
}

export function saveSetting(key, value) {
  try {
    sessionStorage.setItem(`agentbench ${key}`, JSON.stringify(value));
  } catch {
    // The page works all the same, until it is reloaded.
  }
}
