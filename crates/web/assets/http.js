// Requests to the web server.

import { tr } from "./dom.js";

/**
 * The JSON that the server answers to `body`. A refusal is thrown, with its reason.
 * @param {string} path
 * @param {string} body
 */
export async function post(path, body) {
  const response = await fetch(path, { method: "POST", body }).catch(() => {
    throw new Error(tr("the web server does not answer; start `redistinto web` again", "el servidor web no responde; inicie de nuevo `redistinto web`"));
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
