"""Results for people and CI: terminal, HTML, JUnit and Markdown."""
