// Calls the admin API with the token of this tab.

/** The node answered, but with an error. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function api(path, method = "GET", body) {
  // A header holds bytes, so the token goes as UTF-8.
  const bearer = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem("token")));
  let response, answer;
  try {
    response = await fetch(`/admin/api/${path}`,
      {method, body: JSON.stringify(body), headers: {Authorization: `Bearer ${bearer}`}, signal: AbortSignal.timeout(5000)});
    answer = response.status === 204 ? null : await response.json();
  } catch (cause) {
    throw new Error("Sluice cannot be reached. Check that the node is running, and that you are online.", {cause});
  }
  if (!response.ok) throw new Refusal(response.status, `${answer.error}.`);
  return answer;
}
