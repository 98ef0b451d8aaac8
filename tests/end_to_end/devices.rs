use crate::harness::Project;

#[test]
#[cfg(not(feature = "cuda"))]
fn a_build_without_cuda_says_so() {
    assert!(Project::fulda().refusal("train river --device cuda").contains("--features cuda"));
}

#[test]
#[cfg(feature = "cuda")]
fn a_gpu_trains_and_forecasts_as_the_cpu_does() {
    use crate::harness::number;

    let project = Project::demo();
    // Rounding differences grow from step to step, so only the first step can agree closely.
    for (network, steps, tolerance) in
        [("river", 1, 1e-3), ("weather", 1, 1e-3), ("river", 200, 0.1), ("weather", 20, 0.1)]
    {
        let [cpu, gpu] = ["cpu", "cuda"].map(|device| {
            let report = project.run(&format!("train {network} --steps {steps} --device {device}")).out;
            report.split("loss ").nth(1).unwrap().lines().next().unwrap().parse::<f64>().unwrap()
        });
        assert!(
            (gpu - cpu).abs() < tolerance * (1.0 + cpu.abs()),
            "{network}, {steps} steps: {cpu} and {gpu}"
        );
    }
    project.run("train river --init builtin --steps 20 --device cuda");
    let [cpu, gpu] = ["cpu", "cuda"].map(|device| {
        project.run(&format!(
            "evaluate river --from 1984-02-01 --to 1984-02-10 --series flows.csv --device {device}"
        ));
        project.table("flows.csv")
    });
    assert_eq!((cpu.len(), gpu.len()), (3 * 10 * 8, 3 * 10 * 8));
    for (cpu, gpu) in cpu.iter().zip(&gpu) {
        for column in ["mean_m3s", "q50_m3s", "q95_m3s"] {
            assert!((number(gpu, column) / number(cpu, column) - 1.0).abs() < 1e-4, "{cpu:?} and {gpu:?}");
        }
    }
    project.run("forecast --date 1984-02-07 --device cuda");
}
