import { useEffect, useState } from "react";

export function ThemeToggle() {
  const [dark, setDark] = useState(false);

  useEffect(() => {
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
  }, [dark]);

  return <button onClick={() => setDark(!dark)}>{dark ? "Light" : "Dark"} theme</button>;
}
