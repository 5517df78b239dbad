// The secret from the printed URL. It moves to sessionStorage, which no other port can read, so
// that it survives a reload and stays out of the address bar, where a projector would show it.

/** `path` with the secret, if this tab was given one. @param {string} path */
export function withSecret(path) {
  const given = new URLSearchParams(location.hash.slice(1)).get("secret");
  if (given) {
    sessionStorage.setItem("secret", given);
    history.replaceState(null, "", location.pathname);
  }
  const secret = sessionStorage.getItem("secret");
  return secret ? `${path}?${new URLSearchParams({ secret })}` : path;
}
