//! Defining and calling the script's own functions.

use std::collections::BTreeSet;
use std::rc::Rc;

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, ExprLambda, Parameters, Stmt, StmtFunctionDef};
use ruff_text_size::Ranged;

use super::flow::Flow;
use super::script::{Frame, Script};
use super::value::{Arguments, Body, Dict, DictId, Function, Shape, Value};

/// What a stretch of code holds, found without following it.
#[derive(Default)]
struct Survey {
    names: BTreeSet<String>,
    yields: bool,
    touches_requirements: bool,
}

impl Survey {
    fn of(body: &[Stmt]) -> Self {
        let mut survey = Self::default();
        survey.visit_body(body);
        survey
    }
}

impl Visitor<'_> for Survey {
    fn visit_stmt(&mut self, statement: &Stmt) {
        let yields = self.yields;
        walk_stmt(self, statement);
        // An inner function's `yield` is its own.
        if statement.is_function_def_stmt() {
            self.yields = yields;
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Name(name) => {
                self.names.insert(name.id.to_string());
            }
            Expr::Yield(_) | Expr::YieldFrom(_) => self.yields = true,
            Expr::Attribute(attribute) => {
                self.touches_requirements |=
                    ["install_requires", "extras_require"].contains(&attribute.attr.as_str());
            }
            _ => {}
        }
        walk_expr(self, expression);
    }
}

impl Script<'_> {
    pub fn define_function(&mut self, definition: &StmtFunctionDef) {
        let value = if definition.decorator_list.is_empty() {
            self.memory.spend(usize::from(definition.range().len()) / 8);
            let body = if Survey::of(&definition.body).yields {
                Body::Generator(definition.body.to_vec())
            } else {
                Body::Statements(definition.body.to_vec())
            };
            self.function(Parameters::clone(&definition.parameters), body)
        } else {
            self.opaque(&definition.body)
        };
        self.bind(&definition.name, Some(value));
    }

    pub fn define_lambda(&mut self, lambda: &ExprLambda) -> Value {
        self.memory.spend(usize::from(lambda.range().len()) / 8);
        let parameters = lambda.parameters.as_deref().cloned().unwrap_or_default();
        self.function(parameters, Body::Expression(Expr::clone(&lambda.body)))
    }

    fn function(&mut self, parameters: Parameters, body: Body) -> Value {
        let mut defaults = Vec::new();
        for parameter in parameters.iter_non_variadic_params() {
            if let Some(default) = &parameter.default {
                defaults.push((parameter.name().to_string(), self.evaluate(default)));
            }
        }
        Value::Function(Rc::new(Function {
            parameters,
            defaults,
            body,
            scopes: self.frame.scopes.clone(),
            file: self.frame.file,
        }))
    }

    /// Stands for code that is not followed, by the lists and dictionaries that it could change.
    pub fn opaque(&mut self, body: &[Stmt]) -> Value {
        let length: usize = body
            .iter()
            .map(|part| usize::from(part.range().len()))
            .sum();
        self.memory.spend(length / 8);
        let survey = Survey::of(body);
        // A command class can rewrite the requirements while the build runs.
        if survey.touches_requirements {
            self.gave_up.get_or_insert(self.spot);
        }
        let mut mentioned = Vec::new();
        for scope in &self.frame.scopes {
            let variables = &self.memory.dict(*scope).entries;
            let values = survey
                .names
                .iter()
                .filter_map(|name| variables.get(name.as_str()));
            mentioned.extend(
                values
                    .filter(|value| matches!(value, Value::List(_) | Value::Dict(_)))
                    .cloned(),
            );
        }
        Value::Opaque(mentioned.into())
    }

    pub fn call(&mut self, callee: &Value, arguments: Arguments) -> Value {
        match callee {
            Value::Function(function) => self.call_function(function, arguments),
            Value::Method(owner, name) => self.call_method(owner, name, arguments),
            Value::Library(name) => self.call_library(name, arguments),
            _ => self.unfollowed(callee, &arguments),
        }
    }

    /// A call that could do anything to what it is given.
    pub fn unfollowed(&mut self, callee: &Value, arguments: &Arguments) -> Value {
        let result = self.unknown_from([callee].into_iter().chain(arguments.all()));
        for value in [callee].into_iter().chain(arguments.all()) {
            self.memory.lose_track(value, self.spot);
            // It may call a function that it is given.
            if let Value::Function(function) = value {
                let anything = Arguments {
                    gap: Some(self.spot),
                    ..Arguments::default()
                };
                self.maybe(self.spot, |script| {
                    script.call_function(function, anything);
                    Flow::ON
                });
            }
        }
        result
    }

    fn call_function(&mut self, function: &Function, arguments: Arguments) -> Value {
        let mut scopes = function.scopes.clone();
        scopes.push(self.parameters_for(function, arguments));
        let frame = Frame {
            scopes,
            file: function.file,
            yielded: matches!(function.body, Body::Generator(_)).then(|| self.list_of([])),
            ..Frame::default()
        };
        let ((), frame) = self.in_frame(frame, |script| match &function.body {
            Body::Expression(body) => {
                let value = script.evaluate(body);
                script.give_back(value);
            }
            Body::Statements(body) | Body::Generator(body) => {
                let flow = script.block(body);
                if flow.goes_on {
                    script.give_back(Value::None);
                }
                script.has_raised = flow.raises();
            }
        });
        frame
            .yielded
            .or(frame.returned)
            .unwrap_or(Value::Unknown(self.spot))
    }

    /// The variables that a call starts with.
    fn parameters_for(&mut self, function: &Function, arguments: Arguments) -> DictId {
        let Arguments {
            positional,
            mut keywords,
            gap,
        } = arguments;
        let parameters = &function.parameters;
        let by_position = parameters.posonlyargs.len() + parameters.args.len();
        let mut positional = positional.into_iter();
        let mut variables = Dict::default();
        for (index, parameter) in parameters.iter_non_variadic_params().enumerate() {
            let name = parameter.name().as_str();
            let given = if index < by_position {
                positional.next()
            } else {
                None
            };
            let default = function
                .defaults
                .iter()
                .find(|(parameter, _)| parameter == name);
            let value = given
                .or_else(|| keywords.shift_remove(name))
                .or(gap.map(Value::Unknown))
                .or_else(|| default.map(|(_, value)| value.clone()));
            let value = value.unwrap_or(Value::Unknown(self.spot));
            variables.entries.insert(name.into(), value);
        }
        if let Some(rest) = &parameters.vararg {
            let shape = Shape::Tuple;
            let value = self.memory.new_list(shape, positional.collect(), gap);
            variables.entries.insert(rest.name.as_str().into(), value);
        }
        if let Some(rest) = &parameters.kwarg {
            let value = Value::Dict(self.memory.new_dict(Dict {
                entries: keywords,
                gap,
                ..Dict::default()
            }));
            variables.entries.insert(rest.name.as_str().into(), value);
        }
        self.memory.new_dict(variables)
    }
}
