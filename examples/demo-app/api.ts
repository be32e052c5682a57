export type User = { id: number; name: string };

const USERS: User[] = [
  { id: 1, name: "Ada" },
  { id: 2, name: "Grace" },
];

// Stands in for GET /api/users, so that the app runs without a server.
export async function fetchUsers() {
  const response = Response.json({ items: USERS, total: USERS.length });
  return response.json();
}
