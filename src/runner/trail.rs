//! The original's run, kept step by step, for mutants to follow wherever they do as it does.

use smallvec::SmallVec;

use super::{Stage, World};
use crate::engine::{Coverage, Differences, Engine, Id, Total, Touched};

/// A trail ends when its states hold this many running activities in all.
const MAX_FRAMES: usize = 50_000;

/// How many of an activity's later steps are tried as the place where a mutant rejoins.
const MAX_TRIED: usize = 4;

/// One step, with whatever the outside does before the next.
struct Step {
    touched: Touched,
    covered: SmallVec<[Id; 2]>,
    /// A step that faults, ends a scope or lets the outside act is more than its copies.
    is_plain: bool,
    totals: Box<[Total]>,
}

pub struct Trail {
    /// The world before each step.
    points: Vec<World>,
    steps: Vec<Step>,
    /// For each activity, the points of its steps.
    steps_of: Vec<SmallVec<[u32; 2]>>,
    /// Past the end of the points, the world before the first step of each watched activity.
    later: Vec<(Id, World)>,
    total_steps: u64,
    scratch: Coverage,
}

/// A mutant that is where the original is at some point, with other values in some variables.
#[derive(Clone, PartialEq)]
pub struct Follower {
    pub point: usize,
    differences: Differences,
    steps: u64,
    coverage: Coverage,
}

impl Trail {
    pub fn new(stage: &Stage, is_watched: impl Fn(Id) -> bool) -> Self {
        let mut world = World::new(stage);
        let mut trail = Self {
            points: Vec::new(),
            steps: Vec::new(),
            steps_of: Vec::new(),
            later: Vec::new(),
            total_steps: 0,
            scratch: world.coverage.clone(),
        };
        let (mut next, mut frames) = (world.next_step(stage), 0);
        while let Some(activity) = next.filter(|_| frames < MAX_FRAMES) {
            frames += 1 + world.machine.running_activities();
            let before = world.clone();
            let totals =
                Engine::new(&mut world.machine, stage.variant, &mut trail.scratch, None).totals();
            world.coverage.clear();
            world.touched = Touched::default();
            world.step(stage, None);
            next = world.next_step(stage);
            trail
                .steps_of
                .resize_with(trail.steps_of.len().max(activity as usize + 1), SmallVec::new);
            trail.steps_of[activity as usize].push(trail.points.len() as u32);
            let covered = world.coverage.iter().collect();
            world.coverage.unite(&before.coverage);
            let touched = world.touched;
            let is_plain = world.steps == before.steps + 1 && touched != Touched::EVERYTHING;
            trail.steps.push(Step { touched, covered, is_plain, totals });
            trail.points.push(before);
        }
        while let Some(activity) = world.next_step(stage) {
            if is_watched(activity) && trail.later.iter().all(|(seen, _)| *seen != activity) {
                trail.later.push((activity, world.clone()));
            }
            world.step(stage, None);
        }
        Self { total_steps: world.steps, ..trail }
    }

    fn steps_from(&self, activity: Id, point: usize) -> &[u32] {
        let steps = self.steps_of.get(activity as usize).map_or(&[][..], SmallVec::as_slice);
        &steps[steps.partition_point(|&step| (step as usize) < point)..]
    }

    /// The first point from this one on that is a step of one of these activities.
    pub fn next_of(&self, activities: &[Id], point: usize) -> Option<usize> {
        activities
            .iter()
            .filter_map(|&activity| self.steps_from(activity, point).first())
            .min()
            .map(|&step| step as usize)
    }

    /// The original before its first step of one of these activities from a point on, with the
    /// point after that step.
    pub fn branch(&self, activities: &[Id], point: usize) -> Option<(World, usize)> {
        let later = || {
            self.later
                .iter()
                .find(|(activity, _)| activities.contains(activity))
                .map(|(_, world)| (world, self.points.len()))
        };
        let (world, next) =
            self.next_of(activities, point).map(|at| (&self.points[at], at + 1)).or_else(later)?;
        Some((world.clone(), next))
    }

    /// Finds a point, from this one on, at which the original is where a world is. The world's
    /// next step is of this activity.
    pub fn join(&self, world: &World, activity: Id, point: usize, budget: u64) -> Option<Follower> {
        self.steps_from(activity, point).iter().take(MAX_TRIED).find_map(|&point| {
            let own = &self.points[point as usize];
            let differences = world
                .differences(own)
                .filter(|_| world.steps + self.total_steps - own.steps <= budget)?;
            Some(Follower {
                point: point as usize,
                differences,
                steps: world.steps,
                coverage: world.coverage.clone(),
            })
        })
    }

    /// Whether a follower is the original in every way.
    pub fn is_original(&self, follower: &Follower) -> bool {
        let own = &self.points[follower.point];
        follower.differences.is_empty()
            && follower.steps == own.steps
            && follower.coverage == own.coverage
    }

    /// Takes a follower along for as long as its differences change nothing else, but not past
    /// `end`. Gives its world there, and that point.
    pub fn follow(
        &mut self,
        follower: Follower,
        end: Option<usize>,
        stage: &Stage,
    ) -> (World, usize) {
        let Follower { point: start, mut differences, steps, mut coverage } = follower;
        let (mut at, mut differing) = (start, differences.slots());
        let covers_alike = coverage == self.points[start].coverage;
        while at < end.unwrap_or(self.points.len() - 1) {
            let step = &self.steps[at];
            if step.touched.meets(differing) {
                let mut rehearse = |differences: &mut Differences| {
                    let [before, after] = &mut self.points[at..at + 2] else {
                        unreachable!("the range has two")
                    };
                    Engine::new(&mut before.machine, stage.variant, &mut self.scratch, None)
                        .rehearse(differences, &after.machine)
                };
                if !step.is_plain
                    || !(differences.carry(step.touched, &step.totals)
                        || rehearse(&mut differences))
                {
                    break;
                }
                differing = differences.slots();
            }
            if !covers_alike {
                step.covered.iter().for_each(|&statement| coverage.insert(statement));
            }
            at += 1;
        }
        let mut world = self.points[at].clone();
        differences.exchange(&mut world.machine);
        world.steps = steps + world.steps - self.points[start].steps;
        if !covers_alike {
            world.coverage = coverage;
        }
        (world, at)
    }
}
