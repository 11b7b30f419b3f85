pub struct Start {
    pub workspace: crate::workspace::Workspace,
    pub paths: Vec<std::path::PathBuf>,
    pub me: String,
    pub named_theme: Option<crate::config::Theme>,
    pub default_theme: crate::config::Theme,
}
pub fn run(_: Start) -> anyhow::Result<Vec<crate::model::Problem>> {
    Ok(vec![])
}
