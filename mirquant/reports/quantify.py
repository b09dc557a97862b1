def write_quantify_reports(folder, cohort): pass
