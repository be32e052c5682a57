import { createRoot } from "react-dom/client";
import { Footer } from "./Footer";
import { ThemeToggle } from "./ThemeToggle";
import { UserList } from "./UserList";

createRoot(document.getElementById("root")!).render(
  <main>
    <ThemeToggle />
    <UserList />
    <Footer />
  </main>,
);
