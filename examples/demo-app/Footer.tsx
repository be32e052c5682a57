export function Footer() {
  return <footer>© {new Date().getFullYear()} Team directory</footer>;
}
